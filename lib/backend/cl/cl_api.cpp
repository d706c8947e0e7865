#include "backend/cl/cl_api.hpp"

#include "io/files/signals.hpp"

namespace tensorop {
namespace {

std::string explain(cl_int code) {
  switch (code) {
    case CL_DEVICE_NOT_AVAILABLE:
      return " (the device is not available)";
    case CL_COMPILER_NOT_AVAILABLE:
      return " (the driver has no compiler)";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
      return " (the device is out of memory)";
    case CL_OUT_OF_RESOURCES:
      return " (the device is out of resources, or a kernel faulted)";
    case CL_OUT_OF_HOST_MEMORY:
      return " (the host is out of memory)";
    case CL_INVALID_WORK_GROUP_SIZE:
      return " (the work group is too large for this kernel)";
    case CL_INVALID_KERNEL_NAME:
      return driver_failure_advice();
    default:
      return "";
  }
}

}  // namespace

bool has_extension(const cl::Device& device, std::string_view extension) {
  return device.getInfo<CL_DEVICE_EXTENSIONS>().find(extension) != std::string::npos;
}

Error translate(const cl::Error& error) {
  return system_failure("the OpenCL driver failed in {} with error {}{}", error.what(), error.err(),
                        explain(error.err()));
}

}  // namespace tensorop
