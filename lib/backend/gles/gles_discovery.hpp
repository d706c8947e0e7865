#pragma once

#include "backend/device.hpp"

namespace tensorop {

Discovery discover_gles(const ProgramStore& store);

}  // namespace tensorop
