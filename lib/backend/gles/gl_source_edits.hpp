#pragma once

// Edits of the text of a user's shader, which the driver has compiled already.

#include "backend/own_kernel.hpp"

namespace tensorop {

/// With its macros expanded as the current context would, so that none hides what an edit looks for. It stays
/// as it is in a build without glslang.
std::string with_macros_expanded(const std::string& source);

/// As `watch` says. `binding` is the first that the shader leaves free.
std::string with_watch(const std::string& source, const ShaderWatch& watch, std::size_t binding);

}  // namespace tensorop
