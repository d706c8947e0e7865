#include "harness/compare/only_nans.hpp"

#include <algorithm>
#include <cmath>

#include "harness/compare/statistics.hpp"

namespace tensorop {
namespace {

bool is_all_nan(const Value& value) {
  const TensorInfo& info = value.info();
  return is_float(info.dtype) && info.elements() > 0 && std::isnan(value.read({0, 1}).value(0)) &&
         statistics_of(value.reader()).nans == info.elements();
}

bool has_nan(const Value& value) {
  return is_float(value.info().dtype) && statistics_of(value.reader()).nans > 0;
}

}  // namespace

bool only_passes_on_nans(std::span<const Value> inputs, std::span<const Value> outputs) {
  if (inputs.empty() || outputs.empty()) return false;
  if (is_all_nan(std::ranges::max(inputs, {}, [](const Value& input) { return input.info().elements(); })))
    return true;
  return std::ranges::all_of(outputs, is_all_nan) && std::ranges::any_of(inputs, has_nan);
}

}  // namespace tensorop
