#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "harness/cases/tuning_store.hpp"
#include "harness/compare/tolerance.hpp"
#include "harness/execute/device_choice.hpp"

namespace tensorop {

/// --json and -q.
struct ReportFlags {
  bool json = false;
  bool quiet = false;

  void add_to(Command& command);
};

/// -d, --require-gpu, --kernel-dir, --dump-kernels, --no-cache and --max-memory.
struct DeviceFlags {
  std::vector<std::string> given;  ///< Each -d.
  DeviceOptions options{.probe = probe_in_child};

  enum class Count { one, several };
  void add_to(Command& command, Count count);

  /// Each -d, else TENSOROP_DEVICE, else "auto".
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] DeviceChoice choice(Devices& devices) const { return {devices, names(), given.empty()}; }
  /// What `bench --tune` stored; nothing with --no-cache.
  [[nodiscard]] TuningStore stored_tuning() const;
};

/// --atol, --rtol and --ulp.
void add_tolerance_flags(Command& command, StatedTolerance& tolerance);
void add_seed_flag(Command& command, std::optional<std::uint64_t>& seed);
void add_memory_flag(Command& command, std::optional<std::int64_t>& max_memory);
/// -p.
void add_parameter_flag(Command& command, std::vector<std::string>& params);

/// For test and selftest.
Option filter_option(std::vector<std::string>& filters);
Option allow_unsupported_option(bool& allowed);
Option fuse_option(bool& fuse);
Option min_snr_option(std::string help, std::optional<double>& decibels);

}  // namespace tensorop
