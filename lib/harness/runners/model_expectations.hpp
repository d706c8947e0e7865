#pragma once

#include "harness/compare/closeness.hpp"
#include "harness/models/carried_bounds.hpp"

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
  /// Each --expect is NAME=TENSOR, an archive or a folder by its members' names, or a tensor for the next
  /// output. Reads only headers, and adds to `files`.
  ModelExpectations(const Model& model, std::span<const std::string> expect, const StatedTolerance& tolerance,
                    std::uint64_t seed, const Renames& renames, std::vector<std::filesystem::path>& files);

  [[nodiscard]] std::vector<Slot> slots() const;
  /// Keeps a value's tensors for `check`, if it is expected.
  void keep(Slot slot, const std::vector<NamedValue>& tensors, bool is_tensor);
  /// `start` has the model's inputs.
  std::vector<OutputCheck> check(ModelRunner& runner, const Interpreter& start) const;

 private:
  struct Kept {
    Slot slot;
    std::vector<std::pair<std::string, TensorReader>> tensors;
    bool is_tensor;
  };

  /// Those of the node's other outputs, where it is a TopK, whose outputs share an order.
  std::vector<std::optional<TensorReader>> goldens_beside(const Node* maker, Slot slot, Spool& spool) const;

  const Model& model_;
  StatedTolerance tolerance_;
  std::map<Slot, std::vector<TensorSource>> goldens_;  // One tensor for each value, or those of a sequence.
  std::vector<Kept> kept_;
};

}  // namespace tensorop
