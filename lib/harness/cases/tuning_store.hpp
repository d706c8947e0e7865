#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "backend/device_info.hpp"
#include "ops/operation.hpp"

namespace tensorop {

/// The winners of `bench --tune`, by device, driver and problem. Any number of processes may share it.
class TuningStore {
 public:
  /// With an empty folder, nothing is found and nothing can be stored.
  explicit TuningStore(const std::filesystem::path& folder);
  TuningStore() = default;

  /// One of `tuning_candidates`, or "". A missing or damaged file holds nothing.
  [[nodiscard]] std::string find(const DeviceInfo& device, const Operation& operation) const;

  /// Throws `system_failure` where the file cannot be written.
  void store(const DeviceInfo& device, const Operation& operation, const std::string& candidate) const;

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }

 private:
  class Index;

  std::filesystem::path file_;
  std::shared_ptr<Index> index_;  ///< Null without a file.
};

}  // namespace tensorop
