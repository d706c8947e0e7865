#include "backend/driver_caches.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <string>

#include "backend/cache_folder.hpp"
#include "io/files/folders.hpp"
#include "io/files/signals.hpp"

namespace tensorop {
namespace {

namespace fs = std::filesystem;

// Null for a variable that is unset or empty.
const char* value_of(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != 0 ? value : nullptr;
}

bool is_nearly_full(const fs::path& folder) {
  // Enough for a run's kernels, with the compiler's intermediate files.
  constexpr std::uint64_t least_bytes = 16 << 20;
  constexpr std::uint64_t least_files = 256;
  struct statvfs status {};
  if (statvfs(nearest_existing(folder).c_str(), &status) != 0) return false;
  // A total of 0 means that the file system keeps no count.
  return (status.f_blocks > 0 && std::uint64_t{status.f_bavail} * status.f_frsize < least_bytes) ||
         (status.f_files > 0 && status.f_favail < least_files);
}

bool can_fill(const fs::path& folder) {
  if (is_nearly_full(folder)) return false;
  std::error_code error;
  if (fs::is_directory(folder, error)) return access(folder.c_str(), W_OK | X_OK) == 0;
  // Only a trial tells: root passes every check of permissions.
  std::string trial = nearest_existing(folder) / "tensorop-XXXXXX";
  return mkdtemp(trial.data()) != nullptr && rmdir(trial.c_str()) == 0;
}

// PoCL runs the code that it finds there, so nobody else may have had a hand in it.
bool make_private(const fs::path& folder) {
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

}  // namespace

void make_room_for_pocl() {
  static std::once_flag done;
  std::call_once(done, [] {
    if (value_of("POCL_CACHE_DIR") != nullptr) return;
    // PoCL aborts if it is empty.
    unsetenv("POCL_CACHE_DIR");
    std::error_code error;
    if (can_fill(fs::absolute(pocl_cache_folder(), error))) return;
    for (const std::string& parent : temporary_folders()) {
      const fs::path folder = fs::absolute(parent) / ("tensorop-pocl-" + std::to_string(geteuid()));
      if (!can_fill(folder) || !make_private(folder)) continue;
      setenv("POCL_CACHE_DIR", folder.c_str(), 1);
      return;
    }
  });
}

fs::path pocl_cache_folder() {
  if (const char* named = value_of("POCL_CACHE_DIR")) return named;
  // Unlike cache_folder, PoCL takes relative paths too.
  if (const char* caches = value_of("XDG_CACHE_HOME")) return fs::path(caches) / "pocl/kcache";
  const char* home = std::getenv("HOME");
  return home != nullptr ? home + std::string("/.cache/pocl/kcache") : "/tmp/pocl/kcache";
}

void advise_on_pocl_cache() {
  advise_on_driver_failure("if a file in PoCL's cache is damaged, delete the folder " +
                           pocl_cache_folder().string());
}

void keep_mesa_off_a_full_disk() {
  static std::once_flag done;
  std::call_once(done, [] {
    const char* named = value_of("MESA_SHADER_CACHE_DIR");
    const fs::path folder = named != nullptr ? fs::absolute(named) : cache_folder().parent_path();
    if (is_nearly_full(folder)) setenv("MESA_SHADER_CACHE_DISABLE", "true", 0);
  });
}

}  // namespace tensorop
