#include "harness/models/spread.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

namespace tensorop {

void Spread::add(const Tensor& moved) {
  for (std::int64_t i = 0; i < moved.elements(); ++i) {
    const double from = centre_.value(i);
    const double to = moved.value(i);
    if (std::isfinite(from) && std::isfinite(to)) {
      farthest_[i] = std::max(farthest_[i], std::abs(to - from));
    } else if (std::isfinite(from) || std::isfinite(to)) {
      at_edge_.resize(farthest_.size());
      at_edge_[i] = true;
    }
  }
}

void Spread::add_redrawn(const Tensor& moved) {
  for (std::int64_t i = 0; i < moved.elements(); ++i) {
    if (moved.bits(i) != centre_.bits(i) && moved.value(i) != centre_.value(i)) farthest_[i] = HUGE_VAL;
  }
}

std::vector<double> Spread::atols(double least) const {
  std::vector<double> each = farthest_;
  for (double& atol : each) atol = least + margin_ * atol;
  return each;
}

std::vector<double> Spread::index_atols(const Call& call, const Tensor& actual, const Tensor& golden) const {
  const Shape& shape = centre_.shape();
  const auto given = call.operation.params->at("axis").get<std::int64_t>();
  const std::int64_t axis = given < 0 ? given + std::ssize(shape) : given;
  const std::int64_t length = shape[axis];
  const std::int64_t inner = dense_strides(shape)[axis];
  std::vector<double> each(actual.elements());
  if (each.empty()) return each;
  const std::int64_t picks = actual.elements() / (centre_.elements() / length);
  const auto place = [&](const Tensor& indices, std::int64_t i) -> std::int64_t {
    const auto index = static_cast<std::int64_t>(indices.bits(i));
    return index < 0 || index >= length ? -1 : (i / inner / picks * length + index) * inner + i % inner;
  };
  std::vector<int> uses(centre_.elements());
  for (std::int64_t i = 0; i < golden.elements(); ++i) {
    if (place(golden, i) >= 0) ++uses[place(golden, i)];
  }
  for (std::int64_t i = 0; i < actual.elements(); ++i) {
    const std::int64_t ours = place(actual, i);
    const std::int64_t theirs = place(golden, i);
    if (ours < 0 || theirs < 0 || ours == theirs || uses[theirs] > 1) continue;
    const double doubt = margin_ * (farthest_[ours] + farthest_[theirs]);
    if (doubt > 0 && std::abs(centre_.value(ours) - centre_.value(theirs)) <= doubt)
      each[i] = std::isinf(doubt) ? doubt : static_cast<double>(length);
  }
  return each;
}

bool picks_by_rank(const Call& call, int output) {
  const std::string& name = call.operation.name;
  return name == "arg_max" || name == "arg_min" || (name == "top_k" && output == 1);
}

}  // namespace tensorop
