#pragma once

#include <string>

#include "io/tensor_reader.hpp"

namespace tensorop {

/// The values as NumPy prints them: all of a small tensor, and the corners of a large one. Where three values
/// at each end of each axis would fill several screens, it takes fewer.
std::string format_array(const TensorReader& tensor);

}  // namespace tensorop
