#pragma once

#include "cli/shared_flags.hpp"
#include "harness/cases/request.hpp"

namespace tensorop {

/// --kernel, --arg, --global, --local and -D.
void add_kernel_flags(Command& command, KernelRequest& kernel);

/// Refuses the others without --kernel.
void check_kernel_flags(const KernelRequest& kernel);

/// The devices to try a kernel on: those that were named, with `auto` as the kernel's back end. Refuses a -d
/// for another.
std::vector<std::string> device_names_for(Backend backend, const DeviceFlags& flags);

/// --then. It moves the step so far to `earlier`, and starts another.
Option then_option(Request& step, std::vector<Request>& earlier);

}  // namespace tensorop
