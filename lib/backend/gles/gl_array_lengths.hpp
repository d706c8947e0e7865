#pragma once

#include "backend/gles/gl_program.hpp"
#include "backend/own_kernel.hpp"

namespace tensorop {

/// The source with each `y.length()` of a buffer's array as `min(y.length(), N)`, where N is its true length.
/// `program` is the source as it was linked, and `buffers` are by binding.
std::string with_true_lengths(const std::string& source, GLuint program,
                              std::span<const OwnArgument* const> buffers);

}  // namespace tensorop
