#pragma once

#include "backend/device.hpp"
#include "backend/gles/egl_context.hpp"

namespace tensorop {

std::unique_ptr<Device> make_gles_device(std::unique_ptr<EglContext> context, DeviceInfo info,
                                         const ProgramStore& store);

}  // namespace tensorop
