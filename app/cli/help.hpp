#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/command.hpp"
#include "cli/terminal.hpp"

namespace tensorop {

inline constexpr std::string_view program_summary =
    "Runs a tensor operator or an ONNX model on a GPU, and says how long it took and whether the result is "
    "right.";

/// "tensorop 0.2.0 (commit 1a2b3c4d5e6f)". The build writes its definition.
const char* version_line();

/// Terms with their meanings, for --help and the manual page.
using Glossary = std::vector<std::pair<std::string, std::string>>;

Glossary positional_help(const Command& command);
Glossary flag_help(const Command& command);
Glossary tensor_source_help();
Glossary exit_code_help();

/// "tensorop run OP INPUT... [FLAG...]".
std::string usage(const Command& command);

void print_command_help(const Console& console, const Command& command);
void print_program_help(const Console& console, std::span<const Command> commands);

}  // namespace tensorop
