#pragma once

#include "backend/cl/cl_api.hpp"
#include "backend/own_kernel.hpp"

namespace tensorop {

/// A user's kernel that lacks only its buffers.
struct ClOwnKernel {
  cl::Kernel kernel;
  std::vector<cl_uint> buffer_places;
  cl::NDRange global;
  cl::NDRange local;
};

/// Throws `bad_input` where it does not compile, or cannot be launched as asked.
ClOwnKernel build_own_kernel(const cl::Context& context, const cl::Device& device, const OwnKernel& own,
                             const std::string& more_options);

}  // namespace tensorop
