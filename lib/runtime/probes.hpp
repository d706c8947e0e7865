#pragma once

// A fast path is trusted only once it has given a small known answer on this driver.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "backend/program_cache.hpp"
#include "plan/fast_path.hpp"
#include "tensor/error.hpp"

namespace tensorop {

struct ProbeResult {
  std::string fault;  ///< Empty if the answer was right.
  bool lasts = true;  ///< False where the probe could not be tried, which says nothing of the driver.
};

using Probe = std::function<ProbeResult(const DeviceInfo&, FastPath)>;

class FailedProbe : public Error {
 public:
  FailedProbe(FastPath path, const std::string& fault)
      : Error(unsupported("{} did not pass its probe on this driver: {}", name_of(path), fault)),
        path_(path) {}

  [[nodiscard]] FastPath path() const { return path_; }

 private:
  FastPath path_;
};

/// One device's probes. Each runs once, and its result is kept with the compiled programs.
class Probes {
 public:
  Probes(DeviceInfo device, ProgramCache cache, Probe probe)
      : device_(std::move(device)), cache_(std::move(cache)), probe_(std::move(probe)) {}

  /// Throws FailedProbe unless the path can be trusted. While a probe has to run, `meanwhile` is done.
  void require(FastPath path, const std::function<void()>& meanwhile);

 private:
  [[nodiscard]] std::string key_of(FastPath path) const;
  [[nodiscard]] std::optional<std::string> stored_fault(FastPath path) const;
  [[nodiscard]] std::string run(FastPath path) const;

  DeviceInfo device_;
  ProgramCache cache_;
  Probe probe_;
  std::map<FastPath, std::string> faults_;
};

/// `tensorop --probe DEVICE PATH` is the child process. It is no part of the interface.
inline constexpr const char* probe_flag = "--probe";

/// Has another process of this program run the probe, so that a crash or a hang cannot take the caller with
/// it.
ProbeResult probe_in_child(const DeviceInfo& device, FastPath path);

/// The parent's side of that. The child answers on its standard input with a line for each of: that the
/// device works; and `probe_passed`, or what went wrong.
ProbeResult await_probe(const std::string& program, const std::vector<std::string>& words, int timeout_ms);

inline constexpr std::string_view probe_passed = "passed";

}  // namespace tensorop
