#pragma once

#include <memory>

#include "backend/device.hpp"

namespace tensorop {

/// A GLES device cut down to the least that OpenGL ES 3.1 promises. It reports those limits, and fails a
/// program or a launch that goes beyond them. `real` must outlive it.
std::unique_ptr<Device> with_least_gles_limits(Device& real);

}  // namespace tensorop
