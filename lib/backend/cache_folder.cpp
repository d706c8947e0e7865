#include "backend/cache_folder.hpp"

#include <cstdlib>

namespace tensorop {

std::filesystem::path cache_folder() {
  const auto absolute_path_in = [](const char* variable) {
    const char* value = std::getenv(variable);
    return std::filesystem::path(value != nullptr && value[0] == '/' ? value : "");
  };
  if (const auto cache = absolute_path_in("XDG_CACHE_HOME"); !cache.empty()) return cache / "tensorop";
  if (const auto home = absolute_path_in("HOME"); !home.empty()) return home / ".cache" / "tensorop";
  return {};
}

}  // namespace tensorop
