#pragma once

#include "backend/device.hpp"

namespace tensorop {

Discovery discover_cl(const ProgramStore& store);

}  // namespace tensorop
