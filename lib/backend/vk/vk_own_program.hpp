#pragma once

#include "backend/device.hpp"
#include "backend/vk/vk_queue.hpp"

namespace tensorop {

/// Builds a user's shader or SPIR-V. Throws `bad_input` if it does not compile, or its arguments do not fit.
std::unique_ptr<Program> make_own_vulkan_program(VulkanQueue& queue, const OwnKernel& own);

}  // namespace tensorop
