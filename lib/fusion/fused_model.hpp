#pragma once

#include <set>

#include "fusion/passes.hpp"
#include "model/interpreter.hpp"

namespace tensorop {

/// A model whose nodes are groups, for inputs of the shapes that it was made for. It keeps the original's
/// slots, so the same inputs and goldens serve for both.
struct FusedModel {
  /// One of the original's values, as some elements of one that a group makes.
  struct Alias {
    Slot slot = no_slot;
    StridedView places;
    Shape shape;
  };

  Model model;
  std::multimap<Slot, Alias> aliases;  ///< By the slot that holds the elements, which is none of theirs.
};

/// `start` has the inputs. The model's outputs and the `kept` values are still made, in their own slots.
FusedModel fuse(const Model& model, const Interpreter& start, const std::set<Slot>& kept,
                const fusion::Options& options);

/// The original's values that some group works out again within itself, or does without. Their roundings do
/// not reach that group's result, even if another group makes them for a second user.
std::set<Slot> bypassed_values(const Model& original, const FusedModel& fused);

}  // namespace tensorop
