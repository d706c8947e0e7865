#pragma once

#include <cstdlib>

namespace tensorop {

/// With AVX-512, llvmpipe on LLVM 19 swaps the operands of some copysigns. Its vectors are no wider for it.
/// Call this before Mesa is loaded, which is also before its release is known.
inline void keep_llvmpipe_off_avx512() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) setenv("GALLIUM_OVERRIDE_CPU_CAPS", "avx", 0);
#endif
}

}  // namespace tensorop
