#pragma once

#include <string_view>

#include "io/source.hpp"

namespace tensorop {

/// Whether the text is meant as a number, or as a list in brackets.
bool is_literal(std::string_view text);

/// "2", "-0.5", "[[1, 2], [3, inf]]". Refuses a value that the type cannot hold.
TensorSource open_literal(std::string_view text, DType type);

/// Refuses a literal that is malformed.
Shape literal_shape(std::string_view text);

}  // namespace tensorop
