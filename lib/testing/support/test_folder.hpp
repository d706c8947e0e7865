#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "tensor/error.hpp"

namespace tensorop {

/// An empty folder for one test, removed with all that it holds.
class TestFolder {
 public:
  TestFolder() {
    std::string name = std::filesystem::temp_directory_path() / "tensorop-test-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw system_failure("cannot create {}", name);
    path_ = name;
  }
  TestFolder(const TestFolder&) = delete;
  TestFolder& operator=(const TestFolder&) = delete;
  ~TestFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace tensorop
