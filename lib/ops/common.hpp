#pragma once

// Checks and sums that many operators share.

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "families/copy/problem.hpp"
#include "ops/operation.hpp"
#include "ops/params.hpp"
#include "tensor/tensor.hpp"

namespace tensorop {

/// The limit on parameters that are added to extents: far beyond real use, and safe from overflow.
inline constexpr std::int64_t max_span = std::int64_t{1} << 40;

/// But for the narrow ones.
std::vector<DType> every_type();
/// With them.
std::vector<DType> storable_types();
std::vector<DType> numeric_types();
std::vector<DType> float_types();
/// The floats, and the integers of 32 and 64 bits.
std::vector<DType> floats_and_wide_integers();

/// Returns `type`, and refuses one that is not allowed. `what` begins the message.
DType require_among(std::string_view what, DType type, const std::vector<DType>& allowed);

/// Refuses inputs of mixed types.
void require_one_type(std::span<const TensorInfo> inputs);

/// The shape that the inputs broadcast to, by NumPy's rules.
Shape broadcast_shape(std::span<const TensorInfo> inputs);

/// 0, 1, ... count - 1.
Shape first_axes(std::size_t count);

/// Counts negative axes from the end. Refuses an axis that the input lacks or that is named twice.
std::vector<std::size_t> resolve_axes(std::string_view param, const Shape& axes, const TensorInfo& input);

/// The one axis that a parameter names.
std::size_t resolve_axis(const Params& params, std::string_view param, const TensorInfo& input);

/// A shape seen as [outer, length, inner].
struct AxisSplit {
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
};

/// With the axes from `first` up to `end` in the middle.
AxisSplit split_at(const Shape& shape, std::size_t first, std::size_t end);

/// Sets an output, and refuses one that is too large to address.
void set_output(Operation& operation, int position, TensorInfo info);

std::int64_t input_bytes(const Operation& operation);

/// Sets `bytes` to what is read plus every output; nothing is read for an empty result.
void count_bytes(Operation& operation, std::int64_t bytes_read);

/// The product, or the greatest value where that overflows.
std::int64_t saturating_product(std::int64_t left, std::int64_t right);

/// A copy of the input as seen with these extents and strides.
CopyProblem strided_copy(const TensorInfo& input, const Shape& extents, const Shape& strides);

/// A copy that reads nothing, and fills the output with one value.
CopyProblem constant_copy(const TensorInfo& output, Bits value);

/// Sets `lower` to one problem that reads every input and writes every output.
void lower_to(Operation& operation, Problem problem);

}  // namespace tensorop
