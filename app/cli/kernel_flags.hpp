#pragma once

#include "cli/shared_flags.hpp"
#include "harness/cases/request.hpp"

namespace tensorop {

/// --kernel, --arg, --global, --local and -D.
void add_kernel_flags(Command& command, KernelRequest& kernel);

/// Refuses the others without --kernel.
void check_kernel_flags(const KernelRequest& kernel);

/// --then. It moves the step so far to `earlier`, and starts another.
Option then_option(Request& step, std::vector<Request>& earlier);

/// All the steps as one request.
Request chained(std::vector<Request> earlier, const Request& last);

}  // namespace tensorop
