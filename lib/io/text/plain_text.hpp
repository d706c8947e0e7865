#pragma once

// Users' text, made fit for an output that would otherwise act on it.

#include <string>
#include <string_view>

namespace tensorop {

/// Characters that XML 1.0 can hold, whatever the bytes. Escaping markup is left to the writer.
std::string xml_characters(std::string_view text);

/// One CSV cell, which no spreadsheet takes for a formula.
std::string csv_cell(std::string_view text);

}  // namespace tensorop
