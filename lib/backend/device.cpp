#include "backend/device.hpp"

#include "backend/cl/cl_discovery.hpp"
#include "backend/gles/gles_discovery.hpp"

namespace tensorop {

bool KernelTooLarge::narrow(Limits& limits) const {
  constexpr int least_local_memory = 2048;
  if (local_memory_fits_) {
    if (group_size_ < 1 || group_size_ >= limits.max_group_size) return false;
    limits.max_group_size = group_size_;
    return true;
  }
  // How much of it the driver keeps for itself is not known.
  limits.local_memory_bytes -= limits.local_memory_bytes / 4;
  return limits.local_memory_bytes >= least_local_memory;
}

Discovery discover([[maybe_unused]] Backend backend, [[maybe_unused]] const ProgramStore& store) {
#ifdef TENSOROP_OPENCL
  if (backend == Backend::cl) return discover_cl(store);
#endif
#ifdef TENSOROP_GLES
  if (backend == Backend::gles) return discover_gles(store);
#endif
  return {{}, "this build of tensorop leaves it out"};
}

}  // namespace tensorop
