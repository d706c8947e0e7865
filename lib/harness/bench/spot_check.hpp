#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "harness/compare/tolerance.hpp"
#include "runtime/job.hpp"

namespace tensorop {

/// Disjoint, ascending ranges of about `budget` elements in all: the whole tensor if it is no larger, and
/// otherwise its start, its end, and places throughout where one of its axes starts again.
std::vector<Range> ranges_to_check(const Shape& shape, std::int64_t budget);

/// The reference's answer for as much of an operation's outputs as it computes in a moment.
class SpotCheck {
 public:
  SpotCheck(const Operation& operation, std::span<const Tensor> inputs, const StatedTolerance& stated);

  /// How the job's latest result differs from that answer; empty where it does not.
  [[nodiscard]] std::string fault_in(Job& job) const;

  [[nodiscard]] std::int64_t elements() const { return elements_; }

 private:
  struct Piece {
    Range range;
    Tensor expected;
  };
  struct Output {
    TensorInfo info;
    Tolerance tolerance;
    std::vector<Piece> pieces;
  };
  std::vector<Output> outputs_;
  std::int64_t elements_ = 0;
};

}  // namespace tensorop
