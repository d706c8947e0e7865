#pragma once

#include "model/interpreter.hpp"

namespace tensorop {

/// Does the bookkeeping and no other work: each other value is a placeholder. It passes over loops, and over
/// nodes that are not valid.
class ShapeInference : public Visitor {
 public:
  std::vector<Value> compute(const Node& node, const Call& call) override;
  [[nodiscard]] bool repeats() const override { return false; }
  void fail(const Node& /*node*/, const Error& /*error*/) override {}
};

}  // namespace tensorop
