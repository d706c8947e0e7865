#pragma once

// How baselines and tuning files say what they are about.

#include <optional>
#include <string>

#include "ops/operation.hpp"
#include "tensor/json.hpp"

namespace tensorop {

/// An object with `op`, `params`, `inputs` and `outputs`.
Json problem_json(const Operation& operation);

/// Text that is equal for two operations with the same operator, parameters, types and shapes. It may change
/// with the release, so it is never stored.
std::string problem_key(const Operation& operation);

/// The call in an object that holds a problem_json; nothing where that is no valid call. The call is
/// configured again, which fills in defaults that an older release did not have. Throws Json::exception if it
/// is malformed.
std::optional<Operation> stored_operation(const Json& row);
std::optional<std::string> stored_problem_key(const Json& row);

}  // namespace tensorop
