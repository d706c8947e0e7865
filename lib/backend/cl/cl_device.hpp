#pragma once

#include "backend/cl/cl_api.hpp"
#include "backend/device.hpp"

namespace tensorop {

/// A workaround. PoCL 6 aborts in LLVM on about one program in a hundred, so each is first built in another
/// process, in one wording after another.
inline constexpr const char* trial_builds = "TRIAL_BUILDS";
/// A workaround. PoCL reads and replaces files in a program's folder of its cache with no lock, and may crash
/// if two processes do so at once, so they take turns. What it compiles at a launch needs no lock: that
/// arrives by one rename.
inline constexpr const char* locked_builds = "LOCKED_BUILDS";

std::unique_ptr<Device> make_cl_device(const cl::Device& device, DeviceInfo info, const ProgramStore& store);

}  // namespace tensorop
