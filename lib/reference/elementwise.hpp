#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "reference/answer.hpp"

namespace tensorop::reference {

/// The flat index in `input` of the element that broadcasting puts at `index` of `output`.
std::int64_t broadcast_index(std::int64_t index, const Shape& output, const Shape& input);

/// Where broadcasting puts an input's elements, for one index of the output after the other.
class BroadcastWalk {
 public:
  BroadcastWalk(const Shape& output, const Shape& input, std::int64_t first)
      : output_(output), input_(input), index_(first) {}

  std::int64_t next() {
    if (left_ == 0) start_row();
    --left_;
    return std::exchange(source_, source_ + step_);
  }

  /// The same for so many indices: their elements' Bits.
  void read(const Tensor& tensor, std::span<Bits> to);

 private:
  void start_row();

  const Shape& output_;
  const Shape& input_;
  std::int64_t index_;  // Where the next row begins.
  std::int64_t left_ = 0;
  std::int64_t source_ = 0;
  std::int64_t step_ = 0;
};

/// A number of any type.
struct Element {
  DType type = DType::f32;
  Bits bits = 0;

  [[nodiscard]] double real() const { return to_double(type, bits); }
  [[nodiscard]] bool negative() const { return real() < 0; }
  /// An integer's bits, with its sign extended.
  [[nodiscard]] Bits extended() const {
    if (type == DType::boolean) return bits != 0 ? 1 : 0;
    return is_signed_integer(type) ? static_cast<Bits>(to_signed(type, bits)) : bits;
  }
  [[nodiscard]] Bits magnitude() const { return negative() ? -extended() : extended(); }
};

/// Applies the named function to tensors that broadcast to the output's shape, and then to `constants`.
Answer elementwise(std::string_view function, std::span<const Tensor> inputs,
                   std::span<const Element> constants, const TensorInfo& output, Range range);

}  // namespace tensorop::reference
