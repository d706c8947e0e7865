#include "backend/device.hpp"

#include "backend/cl/cl_discovery.hpp"
#include "backend/gles/gles_discovery.hpp"

namespace tensorop {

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
