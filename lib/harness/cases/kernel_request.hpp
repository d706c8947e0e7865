#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/source.hpp"
#include "ops/operation.hpp"

namespace tensorop {

/// A user's own kernel, in the words of --kernel and its flags.
struct KernelRequest {
  std::string file;  ///< FILE[:ENTRY]; empty for none.
  std::vector<std::string> arguments;
  std::string global;
  std::string local;
  std::vector<std::string> definitions;
  bool from_flags = false;  ///< If so, its paths are not relative to a case's file.

  /// Those that may hold a {placeholder}.
  [[nodiscard]] std::vector<std::string*> texts();
  /// The kernel's file, and those of tensors among the arguments, whether or not they exist.
  [[nodiscard]] std::vector<std::filesystem::path> files(const std::filesystem::path& of_case) const;
};

/// Reads the file, and has the operation lower to it. Loads no driver.
void use_own_kernel(const KernelRequest& request, SourceContext context, Operation& operation);

}  // namespace tensorop
