#include "backend/driver_caches.hpp"

#include <cstdlib>
#include <string>

#include "io/files/signals.hpp"

namespace tensorop {
namespace {

namespace fs = std::filesystem;

// Null for a variable that is unset or empty.
const char* value_of(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != 0 ? value : nullptr;
}

}  // namespace

void drop_empty_pocl_cache_variable() {
  if (value_of("POCL_CACHE_DIR") == nullptr) unsetenv("POCL_CACHE_DIR");
}

fs::path pocl_cache_folder() {
  if (const char* named = value_of("POCL_CACHE_DIR")) return named;
  // Unlike cache_folder, PoCL takes relative paths too.
  if (const char* caches = value_of("XDG_CACHE_HOME")) return fs::path(caches) / "pocl/kcache";
  const char* home = std::getenv("HOME");
  return home != nullptr ? home + std::string("/.cache/pocl/kcache") : "/tmp/pocl/kcache";
}

void advise_on_pocl_cache() {
  advise_on_driver_failure(
      "if PoCL's cache is read-only or on a full disk, set POCL_CACHE_DIR to another place; if it is "
      "damaged, delete the folder " +
      pocl_cache_folder().string());
}

}  // namespace tensorop
