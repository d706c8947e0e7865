#pragma once

// What drawn calls are put together from.

#include <string>
#include <string_view>

#include "tensor/tensor.hpp"
#include "testing/properties/generator.hpp"

namespace tensorop {

/// "key=[1,2]".
std::string list(std::string_view key, const Shape& values);

std::string random_source(DType type, const Shape& shape, std::string_view bounds = "");

/// Any of the operator's types, and most often those that fast kernels are written for.
DType draw_type(Generator& generator, const std::string& op);

std::int64_t draw_width(Generator& generator);
std::int64_t draw_channels(Generator& generator);
std::int64_t draw_rank(Generator& generator);
/// The extent of a short last axis, or 0 for none.
std::int64_t draw_pixel(Generator& generator);

/// Puts axes in front of `inner`: sometimes enough for many work groups, sometimes an empty one.
Shape with_leading_axes(Generator& generator, Shape inner, std::int64_t count);

/// Rows, or rows of short pixels, under other axes.
Shape draw_shape(Generator& generator, std::int64_t rank, std::int64_t pixel);

/// A shape whose extent along `axis` is short (size 0), up to thousands (1), or beyond 100,000 (2).
Shape draw_around(Generator& generator, std::int64_t rank, std::int64_t axis, int size);

}  // namespace tensorop
