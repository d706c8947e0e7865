#pragma once

#include <map>
#include <vector>

#include "tensor/tensor.hpp"

namespace tensorop {

/// For values that indices have picked. At a near tie such a value jumps, and what lies between the two is no
/// nearer to right. So where two tensors really differ, each must have an element that some run gave.
class Alternatives {
 public:
  /// Floats count as the same within half of `fault`.
  Alternatives(const Tensor& centre, Tensor actual, Tensor golden, double fault);

  void add(const Tensor& run);
  [[nodiscard]] bool explains(std::int64_t index) const { return unseen_[index] == 0; }
  /// Whether the two really differ in an element, and runs have given both.
  [[nodiscard]] bool has_jumped(std::int64_t index) const {
    return explains(index) && !same(actual_.value(index), golden_.value(index));
  }
  /// Whether an element that is not explained has had each of its values in several of many runs, so that it
  /// is unlikely to have another.
  [[nodiscard]] bool rules_out(std::int64_t index) const;

 private:
  [[nodiscard]] bool same(double one, double other) const;

  Tensor actual_;
  Tensor golden_;
  double share_;
  double typical_ = 0;       // The median size, by which an element near 0 is measured.
  std::vector<int> unseen_;  // A bit for each side.
  std::map<std::int64_t, std::vector<double>> seen_;  // In each run, of the elements that are not explained.
};

}  // namespace tensorop
