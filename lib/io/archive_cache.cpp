#include "io/archive_cache.hpp"

#include <algorithm>

namespace tensorop {

std::shared_ptr<const NamedArchive> ArchiveCache::find(const std::filesystem::path& path,
                                                       const FileVersion& version) {
  const std::scoped_lock lock(mutex_);
  const auto entry = std::ranges::find(latest_first_, path.native(), &Entry::path);
  if (entry == latest_first_.end()) return nullptr;
  if (entry->version != version) {
    latest_first_.erase(entry);
    return nullptr;
  }
  latest_first_.splice(latest_first_.begin(), latest_first_, entry);
  return entry->archive;
}

void ArchiveCache::keep(const std::filesystem::path& path, const FileVersion& version,
                        std::shared_ptr<const NamedArchive> archive) {
  const std::scoped_lock lock(mutex_);
  latest_first_.push_front({path.native(), version, std::move(archive)});
  if (latest_first_.size() > capacity) latest_first_.pop_back();
}

}  // namespace tensorop
