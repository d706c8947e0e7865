#include "harness/models/alternatives.hpp"

#include <algorithm>
#include <cmath>

namespace tensorop {

Alternatives::Alternatives(const Tensor& centre, Tensor actual, Tensor golden, double fault)
    : actual_(std::move(actual)), golden_(std::move(golden)), share_(fault / 2), unseen_(centre.elements()) {
  std::vector<double> sizes;
  for (std::int64_t i = 0; i < centre.elements(); ++i) {
    if (std::isfinite(centre.value(i))) sizes.push_back(std::abs(centre.value(i)));
  }
  if (!sizes.empty()) {
    const auto middle = sizes.begin() + (std::ssize(sizes) - 1) / 2;
    std::ranges::nth_element(sizes, middle);
    typical_ = *middle;
  }
  for (std::int64_t i = 0; i < centre.elements(); ++i)
    unseen_[i] = same(actual_.value(i), golden_.value(i)) ? 0 : 3;
  add(centre);
}

bool Alternatives::same(double one, double other) const {
  if (one == other || (std::isnan(one) && std::isnan(other))) return true;
  return is_float(actual_.dtype()) && std::abs(one - other) <= share_ * (std::abs(one) + typical_);
}

void Alternatives::add(const Tensor& run) {
  constexpr std::size_t most_followed = 4096;
  for (std::int64_t i = 0; i < run.elements(); ++i) {
    if (explains(i)) continue;
    const double value = run.value(i);
    unseen_[i] &= (same(actual_.value(i), value) ? 0 : 1) | (same(golden_.value(i), value) ? 0 : 2);
    if (seen_.size() < most_followed || seen_.contains(i)) seen_[i].push_back(value);
  }
}

bool Alternatives::rules_out(std::int64_t index) const {
  constexpr std::size_t many = 24;
  const auto found = seen_.find(index);
  if (explains(index) || found == seen_.end() || found->second.size() < many) return false;
  const std::vector<double>& values = found->second;
  return std::ranges::all_of(values, [&](double value) {
    return std::ranges::count_if(values, [&](double other) { return same(value, other); }) > 1;
  });
}

}  // namespace tensorop
