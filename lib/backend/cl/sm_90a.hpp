#pragma once

// NVIDIA's OpenCL compiler targets sm_90, which lacks wgmma, and no option changes that. But its binary is
// PTX text, which it also loads. So a kernel has such instructions as comments, and is built twice.

#include <string>
#include <string_view>

namespace tensorop {

/// Whether a kernel's source has such comments.
bool wants_sm_90a(std::string_view source);

/// The PTX for sm_90a. "//sm_90a " is dropped, and a directive after "//sm_90a-entry " moves to the entry
/// point. Throws `system_failure` unless the binary is PTX for sm_90 that has kept the comments.
std::string retargeted_to_sm_90a(std::string binary);

}  // namespace tensorop
