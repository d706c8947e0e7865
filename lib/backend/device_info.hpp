#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/dtype.hpp"

namespace tensorop {

enum class Api { cl, gles, vk, ref };

inline constexpr std::array all_apis{Api::cl, Api::gles, Api::vk, Api::ref};

constexpr std::string_view name_of(Api api) {
  return std::array<std::string_view, all_apis.size()>{"cl", "gles", "vk", "ref"}.at(
      static_cast<std::size_t>(api));
}

constexpr bool names_an_api(std::string_view name) {
  return std::ranges::any_of(all_apis, [&](Api api) { return name == name_of(api); });
}

/// The local memory that PTX promises a kernel for any target but sm_90a, less a little that the driver may
/// keep.
inline constexpr int promised_tensor_core_bytes = 47 << 10;

/// The shape of a product of f16 with f32 sums, which a subgroup can do on a device's matrix units.
struct CooperativeMatrices {
  int m = 0;  ///< 0 where there is none.
  int n = 0;
  int k = 0;
  bool nvidia = false;  ///< Whether it is through NVIDIA's first extension, and not Khronos's.
};

/// What planning may rely on. The defaults are the least that OpenGL ES 3.1 promises.
struct Features {
  std::int64_t max_buffer_bytes = std::int64_t{1} << 27;
  std::int64_t memory_bytes = 0;  ///< 0 where the API does not say.
  int max_group_size = 128;
  int local_memory_bytes = 16384;
  int max_buffers = 4;         ///< In one launch.
  int compute_units = 0;       ///< 0 where the API does not say.
  bool narrow_stores = false;  ///< Whether one or two bytes can be stored without an atomic.
  bool int64 = false;
  bool float64 = false;
  bool gpu = true;
  /// Whether work items run one after the other on a processor, so that loops inside them pay best.
  bool serial_items = false;
  int simd_bytes = 16;  ///< Of a processor's vector registers: 16, 32 or 64; 0 to leave gemm_cpu out.
  /// The local memory for kernels that use NVIDIA's tensor cores, through inline PTX; 0 where there are none.
  int tensor_core_bytes = 0;
  bool wgmma = false;  ///< Whether they are Hopper's, with its own instructions and 227 KiB of local memory.
  bool tma = true;     ///< Whether gemm_wgmma may use Hopper's tensor copy engine.
  /// Whether a work item has only some 64 registers before it spills, as on a phone's or a board's GPU.
  bool few_registers = false;
  /// The most arithmetic operations in one dispatch, which a watchdog would end; 0 where there is none.
  std::int64_t dispatch_work = 0;
  /// Work items that can trade registers, and are neighbours in their group; 0 where kernels have no way to.
  int subgroup_size = 0;
  CooperativeMatrices matrices;
  /// Whether a graphics driver's compiler builds the kernels. It ranks some settings otherwise than OpenCL's
  /// do, and may end a work item's loops after 65,535 rounds.
  bool shader_compiler = true;
  bool word_pairs = true;      ///< Whether the kernels can compute with 64-bit integers as pairs of words.
  bool buffer_members = true;  ///< Whether one buffer can be declared as several arrays.
  Api api = Api::gles;         ///< Only a user's own kernel asks.
};

constexpr bool in_word_pairs(const Features& features, DType type) {
  return size_of(type) == 8 && is_integer(type) && !features.int64 && features.word_pairs;
}

/// Whether the kernels can compute in a type there.
constexpr bool computes_in(const Features& features, DType type) {
  if (size_of(type) < 8) return true;
  return is_float(type) ? features.float64 : features.int64 || features.word_pairs;
}

/// The same, with what follows from OpenCL C as the kernels' language.
constexpr Features in_opencl(Features features) {
  features.narrow_stores = true;
  features.shader_compiler = features.word_pairs = features.buffer_members = false;
  features.api = Api::cl;
  return features;
}

struct DeviceInfo {
  std::string id;  ///< "cl:0", "gles:1", "ref".
  Api api = Api::ref;
  std::string name;
  std::string driver;
  Features features;
  bool shares_host_memory = false;
  std::int64_t max_memory = INT64_MAX;  ///< What one job may hold at a time, here and on the host together.
  /// Names that are defined in each of its programs, to steer round what its driver does.
  std::vector<std::string> workarounds;
  std::string matrices_note;  ///< On Vulkan, which cooperative matrices are used, or why none are.

  [[nodiscard]] bool gpu() const { return features.gpu; }
};

}  // namespace tensorop
