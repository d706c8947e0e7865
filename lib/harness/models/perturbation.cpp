#include "harness/models/perturbation.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "harness/compare/float_layout.hpp"
#include "io/conversions.hpp"
#include "tensor/parallel.hpp"
#include "tensor/splitmix.hpp"

namespace tensorop {
namespace {

/// The next finite float. A zero stays, since most are exact, as those of a relu or of padding are.
Bits neighbour(DType type, Bits bits, double move) {
  const FloatLayout layout(type);
  const Bits magnitude = layout.magnitude(bits);
  if (std::round(move) == 0 || magnitude == 0 || magnitude >= layout.infinity) return bits;
  if ((move > 0) != ((bits & layout.sign) == 0)) return magnitude > 1 ? bits - 1 : bits;
  return magnitude + 1 < layout.infinity ? bits + 1 : bits;
}

// A root of a variance, or a logarithm of what a probability leaves, must not turn into NaN.
std::pair<double, double> range_to_keep(const Tensor& values) {
  const DType type = values.dtype();
  double least = 0;
  double greatest = 0;
  for (std::int64_t i = 0; i < values.elements(); ++i) {
    least = std::min(least, values.value(i));
    greatest = std::max(greatest, values.value(i));
  }
  const double top = std::max(greatest, -least) <= 1 ? 1 : largest_of(type);
  return {least < 0 ? -top : 0, top};
}

class LazyStore final : public Store {
 public:
  LazyStore(TensorSource source, Spool& spool, const std::optional<DumpedMoves>& moves)
      : source_(std::move(source)), spool_(spool), moves_(moves) {}

  /// Null if nothing is moved.
  [[nodiscard]] std::shared_ptr<const Store> moved_apart() const {
    if (!moves_) return nullptr;
    return std::make_shared<LazyStore>(source_, spool_, DumpedMoves{moves_->apart, moves_->apart});
  }

  void read(std::int64_t offset, std::span<std::byte> bytes) const override {
    std::call_once(opened_, [&] { store_ = open_reader(source_, spool_).store(); });
    store_->read(offset, bytes);
    if (!moves_) return;
    const DType type = source_.info.dtype;
    const std::int64_t size = size_of(type);
    for (std::int64_t at = 0; at < std::ssize(bytes); at += size) {
      Bits bits = 0;
      std::memcpy(&bits, &bytes[at], size);
      bits = neighbour(type, bits, moves_->alike.move_of((offset + at) / size, bits));
      std::memcpy(&bytes[at], &bits, size);
    }
  }

 private:
  TensorSource source_;
  Spool& spool_;
  std::optional<DumpedMoves> moves_;
  mutable std::once_flag opened_;
  mutable std::shared_ptr<const Store> store_;
};

}  // namespace

double Directions::move_of(std::int64_t index, Bits bits) const {
  const double uniform =
      static_cast<double>(splitmix(seed, by_value ? bits : static_cast<Bits>(index)) >> 11) * 0x1p-53;
  return (reversed ? -3 : 3) * (uniform - 0.5);
}

Tensor perturbed(const Tensor& values, const RoundingBounds& bounds, const Directions& directions) {
  const DType type = values.dtype();
  const std::pair<double, double> kept = is_float(type) ? range_to_keep(values) : std::pair(0.0, 0.0);
  const auto moved = [&](std::int64_t i) -> Bits {
    const Bits bits = values.bits(i);
    const double value = to_double(type, bits);
    const double move = directions.move_of(i, bits);
    const double atol = bounds.atols.empty() ? bounds.common.atol : bounds.atols[i];
    if (!is_float(type)) {
      const double end =
          move > 0 ? static_cast<double>(highest_of(type)) : static_cast<double>(lowest_of(type));
      return atol < 1 || value == end ? bits
                                      : bits + static_cast<Bits>(std::lround(std::clamp(move, -1.0, 1.0)));
    }
    if (!std::isfinite(value)) return bits;
    const double distance =
        (atol - bounds.common.atol + bounds.common.rtol * std::abs(value)) / perturbation_margin;
    double next = to_double(type, float_bits(type, value + move * distance));
    if (next == value) next = to_double(type, neighbour(type, bits, move));
    return float_bits(type, std::clamp(next, kept.first, kept.second));
  };
  Tensor result(values.info());
  parallel_for({0, values.elements()}, 1 << 16, [&](Range range) {
    for (std::int64_t i = range.first; i < range.first + range.count; ++i) result.set_bits(i, moved(i));
  });
  return result;
}

TensorReader open_lazily(const TensorSource& source, Spool& spool, const std::optional<DumpedMoves>& moves) {
  return {source.info, std::make_shared<LazyStore>(source, spool, moves)};
}

Value moved_apart(const Value& value) {
  if (!is_16_bit_float(value.info())) return value;
  const auto lazy = std::dynamic_pointer_cast<const LazyStore>(value.reader().store());
  const std::shared_ptr<const Store> store = lazy ? lazy->moved_apart() : nullptr;
  return store ? Value(TensorReader(value.info(), store)) : value;
}

}  // namespace tensorop
