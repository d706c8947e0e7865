#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include "tensor/error.hpp"

namespace tensorop {

bool has_extension(const cl::Device& device, std::string_view extension);

Error translate(const cl::Error& error);

/// Calls OpenCL, and turns its exceptions into ours.
template <typename Call>
decltype(auto) with_opencl(const Call& call) {
  try {
    return call();
  } catch (const cl::Error& error) {
    throw translate(error);
  }
}

}  // namespace tensorop
