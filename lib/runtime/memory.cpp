#include "runtime/memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>

namespace tensorop {

std::int64_t default_max_memory() {
  std::int64_t total = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  // A 32-bit program cannot address all of a larger board's memory.
  total = std::min<std::int64_t>(total, PTRDIFF_MAX);
  const auto limit_by = [&](const std::filesystem::path& file) {
    if (std::int64_t limit = 0; std::ifstream(file) >> limit && limit > 0) total = std::min(total, limit);
  };
  const std::filesystem::path root = "/sys/fs/cgroup";
  limit_by(root / "memory" / "memory.limit_in_bytes");
  limit_by(root / "memory.max");
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(4); group.has_relative_path(); group = group.parent_path())
      limit_by(root / group / "memory.max");
  }
  for (const int resource : {RLIMIT_AS, RLIMIT_DATA}) {
    // A driver's libraries, stacks and heaps take much address space that they never fill.
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur / 2 < static_cast<rlim_t>(total))
      total = static_cast<std::int64_t>(limit.rlim_cur / 2);
  }
  return total / 2;
}

}  // namespace tensorop
