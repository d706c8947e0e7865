#pragma once

#include <string>
#include <string_view>

namespace tensorop {

/// Fit for an attribute or for content, whatever the bytes. XML 1.0 has no way to write most control
/// characters, U+FFFE or U+FFFF, so those are replaced.
std::string xml_escaped(std::string_view raw);

}  // namespace tensorop
