#pragma once

#include "editing/float_forms.hpp"

namespace tensorop {

/// Which of a model's nodes compute in the narrow type, and what follows from that for its values.
class FloatPlan {
 public:
  /// All that have a narrow form do, but for those that are `kept`. The `masks` are constants, or what a
  /// ConstantOfShape makes, and are clamped to the narrow type's range. The forms must outlive this.
  FloatPlan(const FloatForms& forms, NodeSet kept, std::unordered_set<Slot> masks = {});

  [[nodiscard]] const FloatForms& forms() const { return *forms_; }
  [[nodiscard]] bool is_narrow(const Node& node) const;
  /// Whether a node computes the value in the narrow type.
  [[nodiscard]] bool is_narrow(Slot slot) const { return narrow_.contains(slot); }
  /// The type that an input must have. Nothing if it is no wide float in the file, or if either will do.
  [[nodiscard]] std::optional<DType> wanted(const Node& node, std::size_t input) const;
  [[nodiscard]] bool is_mask(Slot slot) const { return masks_.contains(slot); }
  /// The tensor behind a constant or a ConstantOfShape, clamped if it is a mask, in either type.
  [[nodiscard]] TensorSource tensor_for(Slot slot, const TensorSource& own, DType type) const;

 private:
  const FloatForms* forms_;
  NodeSet kept_;
  std::unordered_set<Slot> masks_;
  std::unordered_set<Slot> narrow_;
};

/// The tensor in a Constant or a ConstantOfShape.
TensorSource fill_of(const Node& node);

/// The constants that stand for an infinity, as a mask's does: beyond the narrow type's range they have one
/// number, which is negative or huge.
std::unordered_set<Slot> find_masks(const FloatForms& forms, Spool& spool);

/// The nodes that only move values from wide makers to a wide user. Narrowing one would gain nothing, and
/// would round what the kept nodes have kept.
NodeSet moves_between(const FloatForms& forms, const NodeSet& kept);

}  // namespace tensorop
