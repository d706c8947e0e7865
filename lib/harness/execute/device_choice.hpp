#pragma once

#include "runtime/devices.hpp"

namespace tensorop {

/// What `auto` stands for where no device can do the work.
enum class IfNoneCan {
  refuse,          ///< Nothing: the best device's reason is thrown.
  take_best,       ///< The best device, whose own attempt then gives a report its reason.
  take_reference,  ///< The reference, unless a GPU is required.
};

/// From the names that a user gave to the devices that some work runs on, for every command.
class DeviceChoice {
 public:
  /// Throws for a device that cannot do the work.
  using Demand = std::function<void(const DeviceInfo&)>;

  /// `names` are as -d takes them. Those that are only a default give way to what a user's kernel needs.
  DeviceChoice(Devices& devices, std::vector<std::string> names, bool is_default = false)
      : devices_(&devices), names_(std::move(names)), is_default_(is_default) {}

  [[nodiscard]] bool is_default() const { return is_default_; }
  /// Needs no driver.
  [[nodiscard]] const Target& reference() const { return devices_->report(Api::ref).targets.front(); }
  /// The same, but only of one API. Throws `bad_input` if the names are all of others.
  [[nodiscard]] DeviceChoice within(Api api) const;

  /// No device comes twice. `auto` is the first that meets the demand; one that is named need not.
  [[nodiscard]] std::vector<Target> targets(IfNoneCan otherwise = IfNoneCan::refuse,
                                            const Demand& demand = {}) const;

 private:
  Devices* devices_;
  std::vector<std::string> names_;
  bool is_default_;
  std::optional<Api> api_;
};

}  // namespace tensorop
