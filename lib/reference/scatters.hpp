#pragma once

#include <cstdint>
#include <string_view>

#include "reference/answer.hpp"

namespace tensorop::reference {

// `reduction` is ONNX's word. Updates take effect one after the other, each rounded to f32 or f64.

Answer scatter_nd(const Tensor& data, const Tensor& indices, const Tensor& updates,
                  std::string_view reduction, Range range);
Answer scatter_elements(const Tensor& data, const Tensor& indices, const Tensor& updates, std::size_t axis,
                        std::string_view reduction, Range range);

/// The indices are flat in `unpooled`, which lies at the start of each of the output's axes.
Tensor max_unpool(const Tensor& input, const Tensor& indices, const Shape& unpooled, const Shape& output);

/// `starts` may be null, for zeros.
Tensor tensor_scatter(const Tensor& cache, const Tensor& update, const Tensor* starts, std::size_t axis,
                      Range range);

}  // namespace tensorop::reference
