#pragma once

#include <unordered_map>

#include "io/conversions.hpp"
#include "model/host_calls.hpp"

namespace tensorop {

/// The f32 values behind a run's 16-bit ones, as a runtime has them that rounds only what it gives out.
class UnroundedValues {
 public:
  /// With a `grid` between 0.5 and 1, each result is scaled by that, rounded to 16 bits and scaled back. That
  /// loses as much as a 16-bit runtime does, with errors of its own.
  explicit UnroundedValues(std::optional<double> grid) : grid_(grid) {}

  /// Computes in f32 from those of the inputs, and gives the results in the call's own types.
  std::vector<Value> compute(Session& host, const Call& call);
  /// Lets `dumped` stand for the f32 values behind `computed`, moved as little as it takes to round to it.
  void replace(const Value& computed, const Value& dumped);

 private:
  [[nodiscard]] Tensor unrounded(const Value& value) const;
  void keep(const Value& value, Tensor unrounded);

  std::optional<double> grid_;
  /// By the 16-bit value's store, which its views share.
  std::unordered_map<const Store*, std::pair<std::weak_ptr<const Store>, Tensor>> kept_;
};

}  // namespace tensorop
