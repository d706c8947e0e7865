#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace tensorop {

struct OwnKernel;

/// All that decides a compiled program, in either language.
struct Kernel {
  std::string name;         ///< Of the source file, and of its entry point.
  std::string definitions;  ///< Lines of #define, put before the prelude.
  int group_size = 1;
  /// A user's kernel, in place of all that. It has its own scalars and grid, and a launch gives it only
  /// buffers.
  std::shared_ptr<const OwnKernel> own;

  auto operator<=>(const Kernel&) const = default;
};

/// The values behind a kernel's `arg_` names. Never empty, and a multiple of four long.
using Arguments = std::vector<std::int32_t>;

}  // namespace tensorop
