#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "io/files/descriptor.hpp"

namespace tensorop {

/// Keeps other processes from building the program that has this key, for as long as it or its process lives.
/// It is given up where its file cannot be locked, or after `patience`, since the holder may be suspended.
class ProgramLock {
 public:
  ProgramLock() = default;
  ProgramLock(const std::filesystem::path& folder, const std::string& key,
              std::chrono::duration<double> patience = std::chrono::minutes(1));

  [[nodiscard]] bool held() const { return static_cast<bool>(file_); }

 private:
  Descriptor file_;
};

}  // namespace tensorop
