#include "backend/cl/cl_discovery.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "backend/cl/cl_device.hpp"
#include "backend/driver_caches.hpp"
#include "backend/gpu_kinds.hpp"
#include "backend/llvmpipe.hpp"
#include "io/files/signals.hpp"

namespace tensorop {
namespace {

constexpr std::string_view pocl_name = "Portable Computing Language";

// Some drivers pad their strings with blanks or NULs.
std::string trimmed(const std::string& text) {
  const std::string blanks(" \0", 2);
  const std::size_t first = text.find_first_not_of(blanks);
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(blanks) + 1 - first);
}

int tensor_core_bytes(const cl::Device& device) {
  const cl_uint generation = device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>();
  if (generation < 8) return 0;
  // On Hopper some drivers build kernels that have more. Where one refuses, the job is planned again with
  // less.
  return generation == 9 ? 160 << 10 : promised_tensor_core_bytes;
}

int simd_bytes(const cl::Device& device) {
  const cl_uint floats = device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>();
  if (floats >= 16) return 64;
  return floats >= 8 ? 32 : 16;
}

Features features_of(const cl::Device& device) {
  const auto has = [&](const char* extension) { return has_extension(device, extension); };
  const std::size_t group_size = std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                                          device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0));
  const cl_device_type type = device.getInfo<CL_DEVICE_TYPE>();
  return in_opencl({
      .max_buffer_bytes = static_cast<std::int64_t>(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()),
      .memory_bytes = static_cast<std::int64_t>(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>()),
      .max_group_size = static_cast<int>(std::min<std::size_t>(group_size, INT32_MAX)),
      .local_memory_bytes =
          static_cast<int>(std::min<cl_ulong>(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>(), INT32_MAX)),
      .max_buffers = 16,
      .compute_units = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
      .int64 = device.getInfo<CL_DEVICE_PROFILE>().starts_with("FULL") || has("cles_khr_int64"),
      .float64 = has("cl_khr_fp64"),
      // A simulator claims to be every type at once.
      .gpu = (type & CL_DEVICE_TYPE_GPU) != 0 && (type & CL_DEVICE_TYPE_CPU) == 0,
      // llvmpipe runs work items in lanes, and silently ends long loops.
      .serial_items = (type & CL_DEVICE_TYPE_GPU) == 0 && (type & CL_DEVICE_TYPE_CPU) != 0 &&
                      !device.getInfo<CL_DEVICE_NAME>().starts_with("llvmpipe"),
      .simd_bytes = simd_bytes(device),
      .tensor_core_bytes = has("cl_nv_device_attribute_query") ? tensor_core_bytes(device) : 0,
      .wgmma =
          has("cl_nv_device_attribute_query") && device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>() == 9,
      .subgroup_size = has("cl_nv_device_attribute_query")
                           ? static_cast<int>(device.getInfo<CL_DEVICE_WARP_SIZE_NV>())
                           : 0,
  });
}

bool shares_host_memory(const cl::Device& device) {
  cl_bool unified = CL_FALSE;
  clGetDeviceInfo(device(), CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof unified, &unified, nullptr);
  return unified == CL_TRUE;
}

// cl/common/prelude.cl says what those for kernels are for.
std::vector<std::string> workarounds_for(const cl::Device& device, const std::string& driver) {
  const long release = std::strtol(device.getInfo<CL_DRIVER_VERSION>().c_str(), nullptr, 10);
  const bool pocl = driver.starts_with(pocl_name);
  const bool rusticl = driver.starts_with("rusticl");
  std::vector<std::string> names;
  const bool flushes = (device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_DENORM) == 0;
  if (flushes) names.emplace_back("FLUSHES_SUBNORMALS");
  if (pocl && !flushes && (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) != 0)
    names.emplace_back("SCALAR_LIBRARY");
  if (pocl) names.emplace_back(locked_builds);
  if (pocl && release == 6) names.emplace_back(trial_builds);
  if (rusticl && release < 26) names.emplace_back("NO_FORCED_INLINING");
  if (rusticl) names.emplace_back("F16_IN_INTEGERS");
  return names;
}

// Linux often wakes two of PoCL's threads on one core, and a short kernel then takes twice as long. PoCL pins
// thread n to processor n, which is right only where the process may use them all.
void pin_pocl_threads() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
      CPU_COUNT(&allowed) == sysconf(_SC_NPROCESSORS_CONF))
    setenv("POCL_AFFINITY", "1", 0);
}

DeviceInfo inspect(const cl::Platform& platform, const cl::Device& device, std::size_t number) {
  const std::string name = trimmed(device.getInfo<CL_DEVICE_NAME>());
  const std::string version = trimmed(device.getInfo<CL_DEVICE_VERSION>());
  if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1")) {
    throw unsupported("{} has {}, and 1.2 is needed", name, version);
  }
  if (device.getInfo<CL_DEVICE_AVAILABLE>() == 0 || device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == 0 ||
      device.getInfo<CL_DEVICE_ENDIAN_LITTLE>() == 0) {
    throw unsupported("{} is unavailable, big-endian or without a compiler", name);
  }
  std::string driver = trimmed(platform.getInfo<CL_PLATFORM_NAME>());
  // The name that people know it by, and give to -d.
  if (driver == pocl_name) driver += " (PoCL)";
  DeviceInfo info{.id = fmt::format("cl:{}", number),
                  .api = Api::cl,
                  .name = name,
                  .driver = fmt::format("{} {}", driver, trimmed(device.getInfo<CL_DRIVER_VERSION>())),
                  .features = features_of(device),
                  .shares_host_memory = shares_host_memory(device)};
  info.workarounds = workarounds_for(device, info.driver);
  set_features_by_kind(info,
                       1e6 * device.getInfo<CL_DEVICE_MAX_CLOCK_FREQUENCY>() * info.features.compute_units);
  // Only NVIDIA's driver says whether it has a watchdog.
  if (has_extension(device, "cl_nv_device_attribute_query") &&
      device.getInfo<CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV>() == 0)
    info.features.dispatch_work = 0;
  return info;
}

}  // namespace

Discovery discover_cl(const ProgramStore& store) {
  drop_empty_pocl_cache_variable();
  pin_pocl_threads();
  keep_llvmpipe_off_avx512();
  Discovery found;
  // One broken platform or device must not hide the others.
  const auto attempt = [&](const auto& step) {
    try {
      with_opencl(step);
    } catch (const Error& error) {
      found.why_none = error.what();
    }
  };

  std::vector<cl::Platform> platforms;
  attempt([&] { cl::Platform::get(&platforms); });
  found.why_none = platforms.empty() ? "no OpenCL driver is installed (pocl-opencl-icd is one for the CPU)"
                                     : "the installed OpenCL drivers found no device";
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    attempt([&] { platform.getDevices(CL_DEVICE_TYPE_ALL, &devices); });
    attempt([&] {
      if (platform.getInfo<CL_PLATFORM_NAME>().starts_with(pocl_name)) advise_on_pocl_cache();
    });
    for (const cl::Device& device : devices) {
      attempt([&] {
        found.devices.push_back(
            make_cl_device(device, inspect(platform, device, found.devices.size()), store));
      });
    }
  }
  found.why_none += driver_failure_advice();
  if (!found.devices.empty()) found.why_none.clear();
  return found;
}

}  // namespace tensorop
