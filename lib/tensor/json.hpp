#pragma once

// Only the declaration: the full header is slow to compile, so sources include it where they need it.
#include <nlohmann/json_fwd.hpp>

namespace tensorop {

using Json = nlohmann::ordered_json;

}  // namespace tensorop
