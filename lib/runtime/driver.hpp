#pragma once

#include <memory>

#include "runtime/compiled_plan.hpp"
#include "runtime/device_memory.hpp"
#include "runtime/devices.hpp"

namespace tensorop {

/// What a session keeps of a driver's device from one operation to the next.
struct Driver {
  Driver(Device& its_device, const Target& target, std::shared_ptr<Spool> spool, Phases& its_phases)
      : device(its_device),
        memory(device, target.info, std::move(spool), its_phases),
        programs(device, target.probes),
        timer(device, target.info.gpu()),
        phases(its_phases) {}

  Device& device;
  DeviceMemory memory;
  Programs programs;
  LaunchTimer timer;
  Phases& phases;
};

}  // namespace tensorop
