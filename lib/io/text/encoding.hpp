#pragma once

#include <string>
#include <string_view>

namespace tensorop {

/// A text file's contents without a byte-order mark. Windows PowerShell's `>` writes UTF-16, which has one
/// too. An error starts with `what`.
std::string to_utf8(std::string_view bytes, std::string_view what);

}  // namespace tensorop
