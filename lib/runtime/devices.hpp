#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/device_info.hpp"
#include "ops/operation.hpp"
#include "runtime/probes.hpp"

namespace tensorop {

class Device;

struct DeviceOptions {
  bool require_gpu = false;
  bool use_cache = true;                   ///< For compiled programs.
  std::filesystem::path kernel_dir;        ///< Kernel sources here replace the embedded ones.
  std::optional<std::int64_t> max_memory;  ///< By default, half of the host's.
  std::filesystem::path dump_dir;          ///< Where each program's assembled source is written.
  /// Told, when the devices' work has ended, of the files in `kernel_dir` that no launch used.
  std::function<void(std::span<const std::filesystem::path>)> report_unused;
  Probe probe;  ///< Without one, every fast path is trusted.
};

/// Somewhere to run: a driver's device, or the host reference. Valid while its Devices lives.
struct Target {
  DeviceInfo info;
  Device* device = nullptr;  ///< Null for the reference.
  std::shared_ptr<Probes> probes;
};

/// What one back end found.
struct ApiReport {
  Api api = Api::ref;
  std::vector<Target> targets;
  std::string why_none;  ///< Where there are no targets.
};

/// Whether `auto` may end at the reference.
enum class ReferenceFallback { allowed, forbidden };

/// Finds devices, loading each driver at most once and only when it is needed. Use it from one thread.
class Devices {
 public:
  explicit Devices(DeviceOptions options = {});
  Devices(const Devices&) = delete;
  Devices& operator=(const Devices&) = delete;
  ~Devices();

  /// Loads the back end's drivers. Never throws for a missing or broken one.
  const ApiReport& report(Api api);

  /// The device that `cl`, `gles`, `vk`, `ref`, an id or part of a name stands for; for `auto`, the first in
  /// order of preference, never the reference. Throws `unsupported` where there is none.
  Target find(const std::string& name);

  /// As `find` for each name, with no device twice. `all` gives every device, the reference last (with
  /// require_gpu: every GPU), and throws `unsupported` where no driver has one.
  std::vector<Target> find_all(std::span<const std::string> names);

  /// The first device in order of preference that starts, and that `check` does not throw for. Where there is
  /// none, it throws the first device's reason.
  Target first_able(const std::function<void(const DeviceInfo&)>& check, ReferenceFallback fallback);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tensorop
