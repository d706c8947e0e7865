#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "backend/device_info.hpp"
#include "backend/program_lock.hpp"

namespace tensorop {

/// Drivers' program binaries on disk, and the results of probes. It only ever saves time: whatever goes wrong
/// in it is a miss. Processes may share it, since an entry appears whole or not at all.
class ProgramCache {
 public:
  /// With no folder, nothing is kept.
  explicit ProgramCache(std::filesystem::path folder = {}) : folder_(std::move(folder)) {}

  static std::string key(const DeviceInfo& device, std::string_view options, std::string_view source);

  [[nodiscard]] bool enabled() const { return !folder_.empty(); }
  /// Whether the key has no entry, and could be given one.
  [[nodiscard]] bool lacks(const std::string& key) const {
    std::error_code error;
    return enabled() && !std::filesystem::exists(folder_ / key, error);
  }
  /// Nothing for an entry that is absent or damaged: a driver may crash on a damaged binary.
  [[nodiscard]] std::optional<std::string> load(const std::string& key) const;
  void store(const std::string& key, std::string_view binary) const;
  /// Keeps other processes from making this entry meanwhile.
  [[nodiscard]] ProgramLock lock(const std::string& key) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace tensorop
