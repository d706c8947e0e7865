#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

namespace tensorop {

/// All that decides a compiled program, in either language.
struct Kernel {
  std::string name;         ///< Of the source file, and of its entry point.
  std::string definitions;  ///< Lines of #define, put before the prelude.
  int group_size = 1;

  auto operator<=>(const Kernel&) const = default;
};

/// The values behind a kernel's `arg_` names. Never empty, and a multiple of four long.
using Arguments = std::vector<std::int32_t>;

}  // namespace tensorop
