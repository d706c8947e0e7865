#pragma once

#include <functional>
#include <vector>

#include "reference/estimate.hpp"
#include "tensor/tensor.hpp"

namespace tensorop::reference {

/// What each kind of Loss counts for in one comparison: a unit roundoff over f64's, or 0.
struct Roundoffs {
  double own = 0;
  double textbook = 0;
  double narrow = 0;
  bool typical = false;  ///< Whether a product's terms count by the root of their squares, and not in full.

  /// How far a result may be from `estimate` before its last rounding.
  [[nodiscard]] double bound(const Estimate& estimate) const;
};

/// Elements of an output, and how far each may be off.
struct Answer {
  /// Worked out only when asked for: a product's cost as much as its values.
  using Bounds = std::function<std::vector<double>(const Roundoffs&)>;

  // NOLINTNEXTLINE(google-explicit-constructor): values that are exact, or off by relative errors alone.
  Answer(Tensor elements = {}, Bounds each = {}) : values(std::move(elements)), bounds(std::move(each)) {}

  /// Rounds the estimates to a float type.
  Answer(const TensorInfo& info, std::vector<Estimate> estimates);

  /// Some elements, along one axis.
  [[nodiscard]] Answer part(Range range) const;

  Tensor values;
  Bounds bounds;  ///< May be empty.
};

}  // namespace tensorop::reference
