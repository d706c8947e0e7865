#pragma once

// The JSON values that each kind of parameter takes.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ops/schema.hpp"
#include "tensor/error.hpp"
#include "tensor/json.hpp"

namespace tensorop {

/// The one spelling of a value of the parameter's kind. Throws `bad_input` for a value of another kind.
Json tidy_param(const ParamSchema& param, const Json& given);

/// Also of a whole number that is written as a float.
std::optional<std::int64_t> as_integer(const Json& value);
/// Also of the words for NaN and the infinities.
std::optional<double> as_real(const Json& value);

/// Cut short for a message.
std::string shown(const Json& value);
Error wrong_param(std::string_view name, const Json& found, std::string_view wanted);

}  // namespace tensorop
