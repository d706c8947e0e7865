#pragma once

#include <span>
#include <string>

#include "cli/command.hpp"

namespace tensorop {

/// tensorop(1) in roff, from the same words as --help.
std::string manual_page(std::span<const Command> commands);

}  // namespace tensorop
