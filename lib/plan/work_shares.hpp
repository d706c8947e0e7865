#pragma once

// What the families that sum go by, when they share a long axis out among work items.

#include <cstdint>

#include "backend/device_info.hpp"

namespace tensorop {

/// Keeps sums accurate, and a work item far from any driver's limit on loops.
inline constexpr std::int64_t max_item_loads = 256;
/// Fewer are not worth another launch.
inline constexpr std::int64_t min_item_loads = 8;

/// A guess where the API does not say. A processor's few cores need no filling, and count as one.
constexpr std::int64_t units_to_fill(const Features& features) {
  if (!features.gpu) return 1;
  if (features.compute_units > 0) return features.compute_units;
  return features.few_registers ? 8 : 64;
}

}  // namespace tensorop
