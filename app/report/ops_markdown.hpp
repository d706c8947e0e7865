#pragma once

#include <string>

#include "tensor/json.hpp"

namespace tensorop {

/// The text of docs/operator-reference.md, from the list that `ops --json` gives.
std::string operator_reference(const Json& operators);

}  // namespace tensorop
