#include "io/files/folders.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "tensor/error.hpp"

namespace tensorop {

const std::vector<std::string>& temporary_folders() {
  static const std::vector<std::string> folders = [] {
    std::vector<std::string> list{"/var/tmp", "/tmp"};
    const char* named = std::getenv("TMPDIR");
    if (named != nullptr && *named != 0) list.insert(list.begin(), named);
    return list;
  }();
  return folders;
}

TemporaryFile open_temporary_file() {
  for (const std::string& folder : temporary_folders()) {
    Descriptor file(open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (std::string name = folder + "/tensorop-XXXXXX"; !file) {
      file = Descriptor(mkostemp(name.data(), O_CLOEXEC));
      if (file) unlink(name.c_str());
    }
    if (file) return {std::move(file), fmt::format("a temporary file in {} (TMPDIR moves it)", folder)};
  }
  return {};
}

void make_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error) return;
  const bool is_full = error.value() == ENOSPC || error.value() == EDQUOT;
  throw Error(is_full ? ExitCode::system_failure : ExitCode::bad_input,
              fmt::format("cannot make the folder {}: {}", folder.string(), error.message()));
}

Descriptor lock_folder(const std::filesystem::path& folder) {
  Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  while (!lock || flock(lock.get(), LOCK_EX) != 0) {
    if (!lock || errno != EINTR)
      throw system_failure("cannot lock the folder {}: {}", folder.string(), errno_text());
  }
  return lock;
}

std::filesystem::path nearest_existing(std::filesystem::path path) {
  std::error_code error;
  while (path.has_relative_path() && !std::filesystem::exists(path, error)) path = path.parent_path();
  return path;
}

}  // namespace tensorop
