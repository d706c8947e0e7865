#include "harness/compare/open_choices.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <ranges>

#include "ops/common.hpp"
#include "reference/cache_update.hpp"
#include "reference/selection.hpp"
#include "reference/tabulate.hpp"
#include "tensor/splitmix.hpp"

namespace tensorop {
namespace {

/// A golden's index may be out of range. It then picks the line's last element, and fails by itself.
Tensor picked_along(const Tensor& data, const Tensor& indices, std::size_t axis) {
  const AxisSplit split = split_at(data.shape(), axis, axis + 1);
  const std::int64_t picks = indices.shape()[axis];
  const auto element = [&](std::int64_t i) {
    const auto index = static_cast<std::int64_t>(std::min<Bits>(indices.bits(i), split.length - 1));
    return data.bits((i / split.inner / picks * split.length + index) * split.inner + i % split.inner);
  };
  return reference::tabulate(data.dtype(), {0, indices.elements()}, element).reshaped(indices.shape());
}

}  // namespace

std::optional<OpenChoices> OpenChoices::of(const Operation& operation, std::span<const Value> inputs) {
  if (operation.is_group) return std::nullopt;
  if (operation.name == "group_query_attention") return of_cache(operation, inputs);
  const bool is_unsorted = operation.name == "top_k" && operation.params->at("sorted") == 0;
  // Only a model's casts have `wrap`, by which the integers of 8 and 16 bits have one result.
  const DType result = operation.outputs.front().dtype;
  const bool is_open_cast = operation.name.starts_with("cast") && operation.params->at("wrap") != 0 &&
                            is_float(operation.inputs.front().dtype) && is_integer(result) &&
                            (size_of(result) >= 4 || is_narrow(result));
  if (!is_unsorted && !is_open_cast) return std::nullopt;
  OpenChoices choices(operation, inputs.front().reader().read_all());
  if (is_open_cast && std::ranges::none_of(std::views::iota(std::int64_t{0}, choices.input_.elements()),
                                           [&](std::int64_t i) { return choices.is_undefined(i); }))
    return std::nullopt;
  return choices;
}

std::optional<OpenChoices> OpenChoices::of_cache(const Operation& operation, std::span<const Value> inputs) {
  OpenChoices choices(operation, inputs[reference::CacheUpdate::last_keys].reader().read_all());
  const std::int64_t room =
      operation.outputs.size() > 1 ? operation.outputs[1].shape[2] : operation.outputs[0].shape[1];
  const auto is_short = [&](std::int64_t sequence) {
    return choices.input_.value(sequence) + 1 < static_cast<double>(room);
  };
  if (std::ranges::none_of(std::views::iota(std::int64_t{0}, choices.input_.elements()), is_short))
    return std::nullopt;
  choices.operands_.assign(inputs.begin(), inputs.end());
  return choices;
}

// The results and the caches all have their positions as the last axis but one.
Tensor OpenChoices::with_padding(const Shape& shape, const Tensor& own, const Tensor& padding) const {
  const auto element = [&](std::int64_t i) {
    const auto position = static_cast<double>(i / shape.back() % shape.end()[-2]);
    return (position <= input_.value(i / (own.elements() / shape[0])) ? own : padding).bits(i);
  };
  return reference::tabulate(own.dtype(), {0, own.elements()}, element).reshaped(own.shape());
}

std::size_t OpenChoices::axis() const {
  return resolve_axes("axis", {operation_.params->at("axis").get<std::int64_t>()}, input_.info()).front();
}

bool OpenChoices::is_undefined(std::int64_t index) const {
  const DType type = operation_.outputs.front().dtype;
  const double whole = is_narrow(type) ? std::round(input_.value(index)) : std::trunc(input_.value(index));
  return std::isnan(whole) || whole < static_cast<double>(lowest_of(type)) ||
         whole >= static_cast<double>(highest_of(type)) + 1;
}

// Equal keys keep their order.
Tensor OpenChoices::sorted_by(const Tensor& elements, const Tensor& keys, bool largest) const {
  return picked_along(elements, reference::top_k(keys, axis(), keys.shape()[axis()], largest)[1].values,
                      axis());
}

Tensor OpenChoices::in_order(int output, const Tensor& theirs, Goldens goldens) const {
  const bool largest = operation_.params->at("largest") != 0;
  if (output == 0) return sorted_by(theirs, theirs, largest);
  const std::optional<TensorReader> given = goldens.empty() ? std::nullopt : goldens.front();
  const Tensor values = given && given->info() == operation_.outputs.front()
                            ? given->read_all()
                            : picked_along(input_, theirs, axis());
  // Among equal values, the lower index comes first.
  return sorted_by(sorted_by(theirs, theirs, false), sorted_by(values, theirs, false), largest);
}

Tensor OpenChoices::as_ours(int output, const Tensor& theirs, Goldens goldens) const {
  if (is_cache())
    return with_padding(operation_.outputs[output].shape, theirs,
                        operation_.whole_reference(tensors_of(operands_))[output].values);
  if (is_order())
    return in_order(output, theirs.reshaped(operation_.outputs[output].shape), goldens)
        .reshaped(theirs.shape());
  const Range all{0, theirs.elements()};
  const Tensor ours = operation_.reference({&input_, 1}, 0, all).values;
  const auto element = [&](std::int64_t i) { return (is_undefined(i) ? ours : theirs).bits(i); };
  return reference::tabulate(theirs.dtype(), all, element).reshaped(theirs.shape());
}

// Sattolo's shuffle, which leaves no element in its place.
Tensor OpenChoices::shuffled(const Tensor& ours, std::uint64_t seed) const {
  const AxisSplit split = split_at(ours.shape(), axis(), axis() + 1);
  Tensor result =
      reference::tabulate(ours.dtype(), {0, ours.elements()}, [&](std::int64_t i) { return ours.bits(i); });
  for (std::int64_t i = 0; i < ours.elements(); ++i) {
    const std::int64_t position = i / split.inner % split.length;
    if (position == 0) continue;
    const std::int64_t other =
        i - (1 + static_cast<std::int64_t>(splitmix(seed, i) % position)) * split.inner;
    const Bits held = result.bits(i);
    result.set_bits(i, result.bits(other));
    result.set_bits(other, held);
  }
  return result.reshaped(ours.shape());
}

Tensor OpenChoices::another(const Tensor& ours, std::uint64_t seed) const {
  if (is_cache())
    return with_padding(
        ours.shape(), ours,
        reference::tabulate(ours.dtype(), {0, ours.elements()}, [](std::int64_t) { return Bits{0}; }));
  if (is_order()) return shuffled(ours, seed);
  // What processors give: the top bit alone, no bit, or all of them.
  const Bits top = Bits{1} << (width_of(ours.dtype()) - 1);
  const Bits chosen = std::array<Bits, 3>{top | (top - 1), top, 0}.at(seed % 3);
  const auto element = [&](std::int64_t i) { return is_undefined(i) ? chosen : ours.bits(i); };
  return reference::tabulate(ours.dtype(), {0, ours.elements()}, element).reshaped(ours.shape());
}

}  // namespace tensorop
