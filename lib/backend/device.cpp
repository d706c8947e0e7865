#include "backend/device.hpp"

#include "backend/cl/cl_discovery.hpp"
#include "backend/gles/gles_discovery.hpp"
#include "backend/vk/vk_discovery.hpp"

namespace tensorop {

bool KernelTooLarge::narrow(Features& features) const {
  constexpr int least_local_memory = 2048;
  if (local_memory_fits_) {
    if (group_size_ < 1 || group_size_ >= features.max_group_size) return false;
    features.max_group_size = group_size_;
    return true;
  }
  // How much of it the driver keeps for itself is not known.
  features.local_memory_bytes -= features.local_memory_bytes / 4;
  return features.local_memory_bytes >= least_local_memory;
}

Discovery discover([[maybe_unused]] Api api, [[maybe_unused]] const ProgramStore& store) {
#ifdef TENSOROP_OPENCL
  if (api == Api::cl) return discover_cl(store);
#endif
#ifdef TENSOROP_GLES
  if (api == Api::gles) return discover_gles(store);
#endif
#ifdef TENSOROP_VULKAN
  if (api == Api::vk) return discover_vk(store);
#endif
  return {{}, "this build of tensorop leaves it out"};
}

}  // namespace tensorop
