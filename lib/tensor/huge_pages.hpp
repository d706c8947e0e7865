#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace tensorop {

inline constexpr std::size_t huge_page = 2 << 20;

/// For memory that is about to be filled: faulting in small pages costs more than filling them.
inline void prefer_huge_pages(void* memory, std::size_t size) {
  if (std::align(huge_page, huge_page, memory, size) != nullptr) madvise(memory, size, MADV_HUGEPAGE);
}

}  // namespace tensorop
