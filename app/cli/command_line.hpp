#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace tensorop {

/// Hands each of `words` to the command's options. Returns false, having taken none, if they ask for help.
bool parse_command_line(const Command& command, const std::vector<std::string>& words);

}  // namespace tensorop
