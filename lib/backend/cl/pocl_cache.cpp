#include "backend/cl/pocl_cache.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "backend/cache_folder.hpp"

namespace tensorop {
namespace {

namespace fs = std::filesystem;

// Empty where `parent` takes none.
std::string new_folder_in(const fs::path& parent) {
  std::string name = parent / "tensorop-XXXXXX";
  return mkdtemp(name.data()) == nullptr ? "" : name;
}

// Only a trial tells: root passes every check of permissions.
bool can_fill(const fs::path& folder) {
  std::error_code error;
  if (fs::is_directory(folder, error)) return access(folder.c_str(), W_OK | X_OK) == 0;
  fs::path parent = folder;
  while (parent.has_relative_path() && !fs::exists(parent, error)) parent = parent.parent_path();
  const std::string trial = new_folder_in(parent);
  return !trial.empty() && rmdir(trial.c_str()) == 0;
}

class StandIn {
 public:
  StandIn() {
    const fs::path ours = cache_folder();
    if (std::getenv("POCL_CACHE_DIR") != nullptr || ours.empty() ||
        can_fill(ours.parent_path() / "pocl/kcache"))
      return;
    std::error_code error;
    const fs::path temporary = fs::temp_directory_path(error);
    folder_ = new_folder_in(error ? "/tmp" : fs::absolute(temporary));
    if (!folder_.empty()) setenv("POCL_CACHE_DIR", folder_.c_str(), 1);
  }
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn() {
    std::error_code error;
    if (!folder_.empty()) fs::remove_all(folder_, error);
  }

 private:
  std::string folder_;
};

}  // namespace

void make_room_for_pocl() {
  static const StandIn stand_in;
}

}  // namespace tensorop
