#pragma once

#include <set>

#include "model/interpreter.hpp"
#include "ops/graph/graph.hpp"

namespace tensorop::fusion {

/// A model's main graph on given inputs. Its tensors are named by their slots, and an op's origin is the
/// place of its node. Control flow, random numbers and what follows an extent that depends on data are ops
/// with no operation. So is the last op, which stands for the caller and reads the model's outputs and the
/// `kept` values.
struct TracedModel {
  Graph graph;
  /// For each such op, by its origin, the slot of each of its inputs.
  std::map<int, std::vector<Slot>> slots_read;
};

TracedModel trace(const Model& model, Interpreter start, const std::set<Slot>& kept);

}  // namespace tensorop::fusion
