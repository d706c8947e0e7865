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

ScratchFolder::ScratchFolder() {
  for (const std::string& folder : temporary_folders()) {
    std::string name = folder + "/tensorop-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) continue;
    path_ = std::filesystem::absolute(name);
    return;
  }
  throw system_failure("cannot make a temporary folder (TMPDIR moves it): {}", errno_text());
}

ScratchFolder::~ScratchFolder() {
  std::error_code error;
  std::filesystem::remove_all(path_, error);
}

void make_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error) return;
  const bool is_full = error.value() == ENOSPC || error.value() == EDQUOT;
  throw Error(is_full ? ExitCode::system_failure : ExitCode::bad_input,
              fmt::format("cannot make the folder {}: {}", folder.string(), error.message()));
}

NewFolder::NewFolder(const std::filesystem::path& folder) {
  const std::filesystem::path existing = nearest_existing(folder);
  std::vector<std::filesystem::path> missing;
  for (std::filesystem::path path = folder; path != existing; path = path.parent_path())
    missing.push_back(path);
  for (; !missing.empty(); missing.pop_back()) made_.emplace_back(missing.back());
  make_folder(folder);
}

NewFolder::~NewFolder() {
  while (!made_.empty()) made_.pop_back();
}

void require_writable_folder(const std::filesystem::path& folder) {
  const std::filesystem::path existing = nearest_existing(std::filesystem::absolute(folder));
  if (std::error_code error; !is_directory(existing, error) || access(existing.c_str(), W_OK | X_OK) != 0)
    throw bad_input("cannot write to {}: {} is not a folder that can be written", folder.string(),
                    existing.string());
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
