#pragma once

#include "editing/model_trace.hpp"
#include "harness/models/model_runner.hpp"
#include "io/archive_update.hpp"
#include "model/inputs.hpp"

namespace tensorop {

/// Where a model runs. The reference stands in for what the device cannot do.
struct RunPlace {
  Target device;
  Target host;
  ModelOptions options;
};

/// Runs a model once and checks nothing, for callers that want its values.
class PlainRun final : private Visitor {
 public:
  /// The model must outlive this.
  PlainRun(const Model& model, const ModelInputs& inputs, const RunPlace& place);

  ModelTrace* trace = nullptr;
  bool goes_on = false;                        ///< Whether a node that fails only leaves its outputs missing.
  std::function<bool(const Node&)> is_needed;  ///< The others are passed over.
  std::function<void(const Node&)> on_start;
  std::function<void(const Node&, const Call&, const std::vector<Value>& outputs)> on_call;
  /// For the main graph's nodes. It may replace their outputs.
  std::function<void(const Node&, NodeOutputs&)> on_finish;

  void run();
  /// The model's outputs, on the host.
  std::vector<NamedTensor> results();

  Interpreter& interpreter() { return interpreter_; }
  Spool& spool() { return runner_.spool(); }
  /// A call of the caller's own, on the same device.
  std::vector<Value> apply(const Call& call) { return calls_.run(call).outputs; }
  Value apply(std::string_view op, const Json& params, const std::vector<Value>& inputs);

 private:
  std::vector<Value> compute(const Node& node, const Call& call) override;
  void start(const Node& node) override;
  void fail(const Node& node, const Error& error) override;
  void finish(const Node& node, NodeOutputs& outputs) override;

  ModelRunner runner_;
  CallRunner calls_;
  Interpreter interpreter_;
};

}  // namespace tensorop
