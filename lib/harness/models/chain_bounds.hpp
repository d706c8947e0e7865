#pragma once

#include "harness/execute/chain.hpp"
#include "model/call.hpp"

namespace tensorop {

/// A chain as a small model. Its golden follows from the chain's inputs, and not from those that the device
/// gave the last step, so it is allowed what the earlier steps' roundings come to, as a model's output is.
class ChainBounds {
 public:
  /// `host` is the reference.
  explicit ChainBounds(Target host) : host_(std::move(host)) {}

  /// Takes each step in turn. The last one's job gets its carried bounds from this, which must outlive it.
  void add(const ChainStep& step, Job& job);

 private:
  Slot add_value(const std::string& name);
  Comparison compare(int output, const Value& actual, Goldens goldens);

  Target host_;
  Model model_;
  std::vector<std::pair<Slot, Value>> inputs_;
  bool applies_ = true;
  bool fits_ = true;
};

}  // namespace tensorop
