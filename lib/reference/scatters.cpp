#include "reference/scatters.hpp"

#include <algorithm>
#include <cmath>

#include "reference/coordinates.hpp"
#include "reference/tabulate.hpp"

namespace tensorop::reference {
namespace {

// Some elements of the data, as updates reach them.
class Scattered {
 public:
  Scattered(const Tensor& data, std::string_view reduction, Range range)
      : type_(data.dtype()),
        reduction_(reduction),
        first_(range.first),
        values_(tabulate(type_, range, [&](std::int64_t i) { return data.bits(i); })) {
    if (!is_float(type_) || (reduction != "add" && reduction != "mul")) return;
    spreads_.resize(range.count);
    totals_.resize(range.count);
    for (std::int64_t i = 0; i < range.count; ++i) totals_[i] = values_.value(i);
  }

  /// Passes over what lies outside the range.
  void apply(std::int64_t target, const Tensor& updates, Range block) {
    const std::int64_t end = std::min(target + block.count - first_, values_.elements());
    for (std::int64_t i = std::max<std::int64_t>(target - first_, 0); i < end; ++i) {
      const Bits update = updates.bits(block.first + first_ + i - target);
      totals_.empty() ? values_.set_bits(i, combined(values_.bits(i), update))
                      : accumulate(i, to_double(type_, update));
    }
  }

  [[nodiscard]] Answer answer() const {
    if (spreads_.empty()) return values_;
    return tabulate(type_, {0, values_.elements()}, [&](std::int64_t i) {
      return Estimate(totals_[i], Loss{.textbook = spreads_[i], .narrow = spreads_[i]});
    });
  }

 private:
  [[nodiscard]] Bits combined(Bits old, Bits update) const {
    if (reduction_ == "none") return update;
    if (reduction_ == "add") return type_ == DType::boolean ? old | update : old + update;
    if (reduction_ == "mul") return old * update;
    bool rises = old < update;
    if (is_signed_integer(type_)) rises = to_signed(type_, old) < to_signed(type_, update);
    if (is_float(type_)) {
      const double a = to_double(type_, old);
      const double b = to_double(type_, update);
      if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? old : update;
      rises = a == b ? std::signbit(a) : a < b;
    }
    return rises == (reduction_ == "max") ? update : old;
  }

  // Our order is defined, so it loses nothing. Other tools take any order, and their roundings add up like a
  // random walk.
  void accumulate(std::int64_t i, double update) {
    const double old = totals_[i];
    const bool adds = reduction_ == "add";
    const double value = adds ? old + update : old * update;
    spreads_[i] = adds ? std::hypot(spreads_[i], 4 * rounding(std::abs(old) + std::abs(update)))
                       : std::hypot(spreads_[i] * update, 4 * rounding(value));
    totals_[i] = type_ == DType::f64 ? value : to_double(DType::f32, float_bits(DType::f32, value));
  }

  DType type_;
  std::string_view reduction_;
  std::int64_t first_;
  Tensor values_;
  std::vector<double> totals_;  // In place of the values, for sums and products of floats.
  std::vector<double> spreads_;
};

}  // namespace

Answer scatter_nd(const Tensor& data, const Tensor& indices, const Tensor& updates,
                  std::string_view reduction, Range range) {
  const std::int64_t depth = indices.shape().back();
  const std::int64_t width = product(std::span(data.shape()).subspan(depth));
  Scattered result(data, reduction, range);
  for (std::int64_t tuple = 0; tuple < indices.elements() / depth; ++tuple) {
    std::int64_t block = 0;
    for (std::int64_t axis = 0; axis < depth; ++axis)
      block = block * data.shape()[axis] + position_at(indices, tuple * depth + axis, data.shape()[axis]);
    result.apply(block * width, updates, {tuple * width, width});
  }
  return result.answer();
}

Answer scatter_elements(const Tensor& data, const Tensor& indices, const Tensor& updates, std::size_t axis,
                        std::string_view reduction, Range range) {
  Scattered result(data, reduction, range);
  std::int64_t first = 0;
  std::int64_t end = range.count == 0 ? 0 : indices.elements();
  // An update stays where it is on the first axis, so only some can reach the range.
  if (axis > 0 && end > 0) {
    const std::int64_t from = dense_strides(indices.shape())[0];
    const std::int64_t to = dense_strides(data.shape())[0];
    first = range.first / to * from;
    end = std::min(end, ((range.first + range.count - 1) / to + 1) * from);
  }
  Odometer position(indices.shape(), {first, end - first});
  Shape at;
  for (std::int64_t i = first; i < end; ++i, position.advance()) {
    at = position.at();
    at[axis] = position_at(indices, i, data.shape()[axis]);
    result.apply(index_at(at, data.shape()), updates, {i, 1});
  }
  return result.answer();
}

Tensor max_unpool(const Tensor& input, const Tensor& indices, const Shape& unpooled, const Shape& output) {
  Tensor result({input.dtype(), output});
  std::ranges::fill(result.bytes(), std::byte{0});
  for (std::int64_t i = 0; i < input.elements(); ++i)
    result.set_bits(index_at(coordinates_at(integer_at(indices, i), unpooled), output), input.bits(i));
  return result;
}

Tensor tensor_scatter(const Tensor& cache, const Tensor& update, const Tensor* starts, std::size_t axis,
                      Range range) {
  const std::int64_t capacity = cache.shape()[axis];
  return tabulate(cache.dtype(), range, [&](std::int64_t index) {
    Shape at = coordinates_at(index, cache.shape());
    const std::int64_t start = starts == nullptr ? 0 : integer_at(*starts, at[0]) % capacity;
    at[axis] = (at[axis] - start + capacity) % capacity;
    return at[axis] < update.shape()[axis] ? update.bits(index_at(at, update.shape())) : cache.bits(index);
  });
}

}  // namespace tensorop::reference
