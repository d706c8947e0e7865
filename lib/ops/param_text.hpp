#pragma once

#include <string_view>

#include "ops/schema.hpp"
#include "tensor/json.hpp"

namespace tensorop {

/// The value of `-p key=text`, read as JSON, a comma list or bare text as the parameter's kind asks.
/// Text that begins with '@' stays a string. Whether the value is valid is left to `configure`.
Json parse_param(const ParamSchema& param, std::string_view text);

}  // namespace tensorop
