#pragma once

#include "editing/model_trace.hpp"
#include "model/inputs.hpp"

namespace tensorop {

/// Which extents of a model's values follow from its inputs' symbols. It infers the shapes again with each
/// symbol doubled, and sees what changes.
class SymbolicShapes {
 public:
  /// The model must outlive this.
  SymbolicShapes(const Model& model, const ModelInputs& inputs);

  /// An extent is a symbol if it goes with one, and unknown if it changes otherwise or follows from data.
  [[nodiscard]] std::vector<DeclaredExtent> of(Slot slot, const Shape& shape) const;

 private:
  struct Trial {
    std::string symbol;
    std::int64_t extent = 0;  ///< As the inputs have it.
    ModelTrace doubled;
  };

  ModelTrace given_;
  std::vector<Trial> trials_;
};

}  // namespace tensorop
