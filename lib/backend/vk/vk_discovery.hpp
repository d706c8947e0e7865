#pragma once

#include "backend/device.hpp"

namespace tensorop {

Discovery discover_vk(const ProgramStore& store);

}  // namespace tensorop
