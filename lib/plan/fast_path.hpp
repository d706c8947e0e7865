#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "backend/device_info.hpp"

namespace tensorop {

/// A kernel that rests on what no standard promises: what NVIDIA's driver does with inline PTX, or which work
/// items make a subgroup. It may build and still be wrong, so it has to pass a probe on each driver.
enum class FastPath {
  none,
  gemm_mma,
  gemm_integer_mma,
  attention_mma,
  gemm_wgmma,
  gemm_tma,
  attention_wgmma,
  subgroups,
  gemm_matrices,
  gemm_f64_mma,
  attention_matrices,
};

struct FastPathTraits {
  std::string_view name;  ///< A whole kernel's is as --candidate takes it.
  bool (*is_offered)(const Features&);
  bool uses_mma_sync = false;  ///< Whether its tiles are held to `Features::tensor_core_bytes`.
};

/// In the order of the enumeration.
inline constexpr auto fast_path_traits = [] {
  constexpr auto ampere = [](const Features& features) { return features.tensor_core_bytes > 0; };
  constexpr auto hopper = [](const Features& features) { return features.wgmma; };
  constexpr auto matrices = [](const Features& features) { return features.matrices.m > 0; };
  return std::to_array<FastPathTraits>({
      {"", [](const Features&) { return false; }},
      {"gemm_mma", ampere, true},
      {"gemm_integer_mma", ampere, true},
      {"attention_mma", ampere, true},
      {"gemm_wgmma tma=0", hopper},
      {"gemm_wgmma tma=1", hopper},
      {"attention_wgmma", hopper},
      {"subgroups", [](const Features& features) { return features.subgroup_size > 0; }},
      {"gemm_matrices", matrices},
      {"gemm_f64_mma", hopper, true},
      {"attention_matrices", matrices},
  });
}();

constexpr std::string_view name_of(FastPath path) {
  return fast_path_traits.at(static_cast<std::size_t>(path)).name;
}

constexpr bool uses_mma_sync(FastPath path) {
  return fast_path_traits.at(static_cast<std::size_t>(path)).uses_mma_sync;
}

/// Those that a plan may take within these limits.
inline std::vector<FastPath> fast_paths_of(const Features& features) {
  std::vector<FastPath> paths;
  for (std::size_t i = 0; i < fast_path_traits.size(); ++i) {
    if (fast_path_traits.at(i).is_offered(features)) paths.push_back(static_cast<FastPath>(i));
  }
  return paths;
}

/// Changes the limits so that no plan takes the path.
constexpr void withdraw(FastPath path, Features& features) {
  if (uses_mma_sync(path)) features.tensor_core_bytes = 0;
  if (path == FastPath::subgroups) features.subgroup_size = 0;
  if (path == FastPath::subgroups || path == FastPath::gemm_matrices || path == FastPath::attention_matrices)
    features.matrices = {};
  if (path == FastPath::gemm_tma) features.tma = false;
  if (path == FastPath::gemm_wgmma || path == FastPath::attention_wgmma) features.wgmma = false;
}

}  // namespace tensorop
