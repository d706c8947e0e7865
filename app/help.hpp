#pragma once

#include <span>
#include <string>

#include "command.hpp"
#include "terminal.hpp"

namespace tensorop {

/// "tensorop run OP INPUT... [FLAG...]".
std::string usage(const Command& command);

void print_command_help(const Console& console, const Command& command);
void print_program_help(const Console& console, std::span<const Command> commands);

}  // namespace tensorop
