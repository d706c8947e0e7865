#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "runtime/device_memory.hpp"
#include "runtime/devices.hpp"
#include "runtime/executable.hpp"

namespace tensorop {

struct SessionOptions {
  /// For values on the host that have no file. By default they are all held in memory.
  std::shared_ptr<Spool> spool;
  /// Hears, once for each, of a kernel that was refused or failed its probe, and that another stood in for.
  std::function<void(std::string_view)> on_note;
};

/// One device, with its programs, buffers and timer; or the host reference. Every command runs operations
/// through one of these. Use it from one thread.
class Session {
 public:
  explicit Session(Target target, SessionOptions options = {});
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  [[nodiscard]] const DeviceInfo& device() const { return target_.info; }

  /// Checks the inputs' values, plans, compiles, and uploads the inputs that are not on the device yet.
  /// Throws `unsupported` where the device cannot do the job. The session must outlive the result.
  Executable prepare(const Operation& operation, std::vector<Value> inputs, PrepareOptions options = {});

  /// Runs an operation once, untimed. The outputs stay on the device, and a reshape is only a view.
  std::vector<Value> apply(const Operation& operation, std::vector<Value> inputs);

  /// Makes the next operation start from new buffers, wherever the driver has moved the old ones.
  void release_idle_buffers();

  /// Of all the work so far.
  [[nodiscard]] const Phases& phases() const { return phases_; }
  /// The most that the device's buffers have held at once.
  [[nodiscard]] std::int64_t peak_bytes() const { return driver_ ? driver_->memory.pool().peak_bytes() : 0; }

 private:
  friend class Executable;
  friend class Pass;

  void check_preconditions(const Operation& operation, std::span<const Value> inputs);
  Driver& driver_for(const Operation& operation);
  /// `note` follows the device's id.
  void note_once(const std::string& topic, std::string_view note);

  Target target_;
  SessionOptions options_;
  Phases phases_;
  std::optional<Driver> driver_;         // None for the reference.
  std::optional<Driver> robust_driver_;  // For users' kernels, where they have a device of their own.
  std::set<std::string> noted_;
};

/// A session for each device, made when it is first asked for.
class Sessions {
 public:
  explicit Sessions(SessionOptions options = {}) : options_(std::move(options)) {}

  Session& on(const Target& target) {
    return all_.try_emplace(target.info.id, target, options_).first->second;
  }

  /// Ends those that there are, and returns the sum of their phases.
  Phases end() {
    Phases sum;
    for (const auto& [id, session] : all_) sum += session.phases();
    all_.clear();
    return sum;
  }

 private:
  SessionOptions options_;
  std::map<std::string, Session> all_;
};

}  // namespace tensorop
