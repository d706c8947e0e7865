#pragma once

// Types, shapes and single values as text.

#include <string>
#include <string_view>
#include <vector>

#include "tensor/tensor.hpp"

namespace tensorop {

/// Cuts at colons, into at most `most` fields; the last keeps any further colons.
std::vector<std::string_view> split_fields(std::string_view text, std::size_t most);

/// Refuses an unknown name, saying which there are. `what` starts the message.
DType require_dtype(std::string_view name, std::string_view what);

/// Reads a type and a shape such as "2x3" or "scalar", and checks them.
TensorInfo parse_info(std::string_view type, std::string_view shape, std::string_view what);

/// The fewest digits that tell an element from its neighbours.
std::string format_element(DType type, Bits bits);

/// "[1, 0, 2]".
std::string format_index(const Shape& index);

/// The index on each axis of the element at `flat`.
Shape unravel(std::int64_t flat, const Shape& shape);

}  // namespace tensorop
