#pragma once

#include <filesystem>
#include <list>
#include <memory>
#include <mutex>

#include "io/files/file_identity.hpp"

namespace tensorop {

class NamedArchive;

/// The archives that were used last, so that an index is parsed once and not for each member.
class ArchiveCache {
 public:
  /// Each holds a descriptor open.
  static constexpr std::size_t capacity = 64;

  /// Null unless that version of the file is kept.
  std::shared_ptr<const NamedArchive> find(const std::filesystem::path& path, const FileVersion& version);
  void keep(const std::filesystem::path& path, const FileVersion& version,
            std::shared_ptr<const NamedArchive> archive);

 private:
  struct Entry {
    std::string path;
    FileVersion version;
    std::shared_ptr<const NamedArchive> archive;
  };

  std::mutex mutex_;
  std::list<Entry> latest_first_;
};

}  // namespace tensorop
