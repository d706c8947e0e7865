#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace tensorop {

enum class ExitCode { ok = 0, mismatch = 1, bad_input = 2, unsupported = 3, system_failure = 4 };

/// The one error type: a message for the user, and the code that the process ends with.
class Error : public std::runtime_error {
 public:
  Error(ExitCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  [[nodiscard]] ExitCode code() const { return code_; }

 private:
  ExitCode code_;
};

/// Bad usage, parameters or input.
template <typename... Args>
[[nodiscard]] Error bad_input(fmt::format_string<Args...> format, Args&&... args) {
  return {ExitCode::bad_input, fmt::format(format, std::forward<Args>(args)...)};
}

/// No such device, or it cannot do this job.
template <typename... Args>
[[nodiscard]] Error unsupported(fmt::format_string<Args...> format, Args&&... args) {
  return {ExitCode::unsupported, fmt::format(format, std::forward<Args>(args)...)};
}

/// The driver or the disk failed.
template <typename... Args>
[[nodiscard]] Error system_failure(fmt::format_string<Args...> format, Args&&... args) {
  return {ExitCode::system_failure, fmt::format(format, std::forward<Args>(args)...)};
}

}  // namespace tensorop
