#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/devices.hpp"

namespace tensorop {

/// The devices that several -d stand for, in order, each once.
std::vector<Target> find_targets(Devices& devices, std::span<const std::string> names);

}  // namespace tensorop
