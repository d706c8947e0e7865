#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ops/operation.hpp"
#include "ops/schema.hpp"
#include "tensor/json.hpp"

namespace tensorop {

/// Every operator, group by group.
const std::vector<OperatorSchema>& all_operators();

/// Ignores case and underscores. Throws `bad_input`, with the nearest name, for an unknown operator.
const OperatorSchema& find_operator(std::string_view name);

/// Throws `bad_input`, with the nearest name, for an unknown parameter.
const ParamSchema& find_param(const OperatorSchema& schema, std::string_view name);

/// The value of `-p key=text`, as param_text.hpp reads it.
Json parse_param(const OperatorSchema& schema, std::string_view key, std::string_view text);

/// Validates a call from descriptions alone, and throws `bad_input` where it is not valid.
/// `params` is an object, or null for none; a list of one number will do for a number.
/// Inputs that are left out at the end are dropped. `outputs` is how many were named or expected, and 0 asks
/// for those that are not optional. `seed` is the default of a random operator's parameter of that name.
Operation configure(const OperatorSchema& schema, const Json& params, std::span<const TensorInfo> inputs,
                    int outputs = 0, std::uint64_t seed = 0);

}  // namespace tensorop
