#pragma once

// For tests that run the built program as a user would.

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <sstream>
#include <string>

#include "testing/support/test_folder.hpp"

namespace tensorop {

/// Starts a script in which the loader finds no OpenCL driver but PoCL, by ./pocl.icd.
inline const std::string only_pocl =
    "cp /etc/OpenCL/vendors/pocl.icd .; unset OCL_ICD_FILENAMES; export OCL_ICD_VENDORS=$PWD/\n";

/// bash, in a new folder, with `tensorop` on its path.
class TestShell {
 public:
  struct Result {
    int code;
    std::string out;
    std::string err;
  };

  TestShell() { std::filesystem::create_directory(root_ / "work"); }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root_ / "work" / name).parent_path());
    std::ofstream(root_ / "work" / name) << text;
  }

  [[nodiscard]] Result run(const std::string& script) const {
    std::ofstream(root_ / "script")
        << "set -eo pipefail; unset TENSOROP_DEVICE; PATH='" TENSOROP_PROGRAM_FOLDER "':$PATH\n"
        << "python() { '" TENSOROP_PYTHON "' \"$@\"; }\n"
        << script;
    const std::string command =
        fmt::format("cd '{}/work' && bash ../script </dev/null >../out 2>../err", root_.string());
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read("out"), read("err")};
  }

  /// Checks the exit code, and that standard output or standard error holds each of `parts`.
  void expect(const std::string& script, int code, std::initializer_list<std::string> parts = {}) const {
    const Result result = run(script);
    const std::string said = result.out + result.err;
    INFO(script, "\n", said);
    CHECK(result.code == code);
    for (const std::string& part : parts) CHECK_MESSAGE(said.find(part) != std::string::npos, part);
  }

  /// Runs Python, with NumPy as np; its assertions must hold.
  void numpy(const std::string& code) const {
    expect("python - <<'END'\nimport json, numpy as np\n" + code + "\nEND", 0);
  }

 private:
  [[nodiscard]] std::string read(const char* name) const {
    std::ostringstream text;
    text << std::ifstream(root_ / name).rdbuf();
    return text.str();
  }

  TestFolder folder_;
  std::filesystem::path root_ = folder_.path();
};

}  // namespace tensorop
