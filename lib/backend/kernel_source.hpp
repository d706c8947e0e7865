#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backend/device_info.hpp"
#include "backend/kernel.hpp"
#include "tensor/error.hpp"

namespace tensorop {

/// The text of a file such as "portable/map/map.inc" as it was at build time.
std::optional<std::string_view> embedded_kernel_file(std::string_view path);
std::vector<std::string_view> embedded_kernel_paths();

/// The last line of every kernel file. What the host passes to a kernel changes between releases, so another
/// release's copy could compile and yet compute something else.
inline constexpr std::string_view release_mark = "// For tensorop 0.3\n";

/// What a driver compiles.
struct ProgramSource {
  std::string text;
  /// What went into it. In GLSL the files' lines are numbered on from one to the next, since Mesa's log often
  /// loses the number that #line gives a file.
  struct File {
    std::string name;
    std::int64_t lines_before = 0;
    std::int64_t lines = 0;
  };
  std::vector<File> files;
  bool edited = false;  ///< Whether any file came from the user's folder.
};

class KernelSources {
 public:
  /// Files in `folder`, or in its portable/, cl/ and glsl/, replace the embedded ones of the same name.
  /// Refuses a folder that has none, and a copy that is used and lacks `release_mark`.
  /// Every program that is assembled is also written to `dump_folder`, if that is given.
  explicit KernelSources(std::filesystem::path folder = {}, std::filesystem::path dump_folder = {});

  /// The definitions, the prelude and the kernel's file, with each #include replaced by its file.
  [[nodiscard]] ProgramSource assemble(Api api, const Kernel& kernel) const;

  /// The user's kernel files that neither this nor a copy of it has put into a program.
  [[nodiscard]] std::vector<std::filesystem::path> unused_files() const;

  /// Whether the user has a copy of a general GEMM kernel's file and none of the kernel that this device
  /// would take in its place, and so means the general one to run.
  [[nodiscard]] bool prefers_general_gemm(std::string_view special) const;

 private:
  struct Usage;

  [[nodiscard]] std::optional<std::filesystem::path> users_copy(const std::filesystem::path& embedded) const;
  void append(Api api, const std::string& name, const std::string& definitions, int depth,
              ProgramSource& source) const;

  std::filesystem::path folder_;
  std::filesystem::path dump_folder_;
  std::shared_ptr<Usage> usage_;
};

/// A compiler's log with the files and lines that the #line directives of `text` give. NVIDIA's OpenCL
/// compiler ignores those.
std::string with_source_lines(const std::string& log, const std::string& text);

/// The error for a failed compile, with the driver's log and the names of files in place of their numbers.
Error compile_error(const Kernel& kernel, const ProgramSource& source, const std::string& log,
                    const std::string& advice = "");

}  // namespace tensorop
