#pragma once

#include "harness/models/call_runner.hpp"
#include "model/inferred_shapes.hpp"

namespace tensorop {

struct ModelOptions {
  KernelSelection kernels;
  /// The nodes that will run on the devices; by default all.
  std::function<bool(const Node&)> wanted;
  /// Whether the reference stands in where a device cannot run a node.
  bool allow_unsupported = false;
  std::optional<DType> narrow;  ///< The type that f32 nodes run in.
  std::function<bool(const Node&)> stays_f32 = [](const Node&) { return false; };
  /// Whether other processes may compile. They would not have the user's own kernel files.
  bool side_by_side = true;
  std::function<void(std::string_view)> on_note = [](std::string_view) {};
  std::function<void(std::int64_t done, std::int64_t total, std::string_view label)> on_progress =
      [](std::int64_t, std::int64_t, std::string_view) {};
};

/// A model on some devices: what `run`, `test` and `bench` share.
class ModelRunner {
 public:
  /// `host` is the reference. The model and the devices must outlive this.
  ModelRunner(const Model& model, std::vector<Target> targets, const Target& host, ModelOptions options);

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const ModelOptions& options() const { return options_; }
  [[nodiscard]] const std::vector<Target>& targets() const { return targets_; }
  Spool& spool() { return *spool_; }
  Session& host() { return host_; }
  Session& session(const Target& target) { return sessions_.on(target); }
  CallRunner calls_on(const Target& target) {
    return {session(target), host_, options_.kernels, options_.allow_unsupported};
  }

  /// Throws `unsupported`, with all the calls that a device cannot run, unless that is allowed.
  void require_support(const InferredShapes& inferred) const;
  /// Compiles the programs that no cache has.
  void compile(const InferredShapes& inferred);
  /// Runs to the end, or until `enough` says so, with progress. Where programs turn out to be needed that
  /// inference did not show, it infers the shapes again.
  void drive(Interpreter& interpreter, Visitor& visitor, const std::function<bool()>& enough = {});

  /// The call in the narrow type, if it runs in that.
  [[nodiscard]] std::optional<Operation> narrowed(const Node& node, const Call& call) const;

  /// Spent waiting for other processes to compile.
  [[nodiscard]] double compile_seconds() const { return compile_seconds_; }

 private:
  double own_compile_seconds();

  const Model& model_;
  std::vector<Target> targets_;
  ModelOptions options_;
  std::shared_ptr<Spool> spool_;
  Session host_;
  Sessions sessions_;
  bool all_foreseen_ = true;
  double compile_seconds_ = 0;
};

}  // namespace tensorop
