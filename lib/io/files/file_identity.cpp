#include "io/files/file_identity.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace tensorop {

std::optional<FileVersion> version_of(const std::filesystem::path& file) {
  struct stat status {};
  if ((file == "-" ? fstat(STDIN_FILENO, &status) : stat(file.c_str(), &status)) != 0) return std::nullopt;
  if (!S_ISREG(status.st_mode)) return std::nullopt;
  return FileVersion{
      {status.st_dev, status.st_ino}, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

}  // namespace tensorop
