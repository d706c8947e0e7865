#pragma once

#include "harness/compare/closeness.hpp"
#include "harness/models/carried_bounds.hpp"
#include "harness/models/model_setup.hpp"

namespace tensorop {

/// One tensor of a model against its golden.
struct OutputCheck {
  std::string output;
  std::string against;
  Comparison comparison;
  Closeness closeness;
};

/// What `run --expect` says of a model's values.
class ModelExpectations {
 public:
  struct Request {
    /// Each is NAME=TENSOR, an archive or a folder by its members' names, or a tensor for the next output.
    std::span<const std::string> expect;
    StatedTolerance tolerance;
    std::uint64_t seed = 0;
    MemberForms forms;
    Target host;
  };

  /// Adds to `files`.
  ModelExpectations(const Model& model, const ModelInputs& inputs, const Request& request,
                    std::vector<std::filesystem::path>& files);

  [[nodiscard]] const std::vector<MemberRecord>& records() const { return records_; }
  [[nodiscard]] std::vector<Slot> slots() const;
  /// Keeps a value's tensors for `check`, if it is expected.
  void keep(Slot slot, const std::vector<NamedValue>& tensors, bool is_tensor);
  /// The model's outputs come first, in their order.
  std::vector<OutputCheck> check(ModelRunner& runner, ModelSetup& setup) const;

 private:
  struct Kept {
    Slot slot;
    std::vector<std::pair<std::string, TensorReader>> tensors;
    bool is_tensor;
  };

  void add_archive(const ModelInputs& inputs, const Request& request, Members members);
  std::vector<std::pair<Slot, OutputCheck>> check_in(ModelRunner& runner, const Interpreter& start) const;
  /// Those of the node's other outputs, where it is a TopK, whose outputs share an order.
  std::vector<std::optional<TensorReader>> goldens_beside(const Node* maker, Slot slot, Spool& spool) const;

  const Model& model_;
  StatedTolerance tolerance_;
  Target host_;
  std::shared_ptr<const Model> narrowed_;  // As in FittedDump.
  std::vector<MemberRecord> records_;
  std::map<Slot, std::vector<TensorSource>> goldens_;  // One tensor for each value, or those of a sequence.
  std::vector<Kept> kept_;
};

}  // namespace tensorop
