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
};

/// A whole kernel's is as --candidate takes it.
constexpr std::string_view name_of(FastPath path) {
  constexpr std::array<std::string_view, 9> names{"",
                                                  "gemm_mma",
                                                  "gemm_integer_mma",
                                                  "attention_mma",
                                                  "gemm_wgmma tma=0",
                                                  "gemm_wgmma tma=1",
                                                  "attention_wgmma",
                                                  "subgroups",
                                                  "gemm_matrices"};
  return names.at(static_cast<std::size_t>(path));
}

/// Whether its tiles are held to `Features::tensor_core_bytes`.
constexpr bool uses_mma_sync(FastPath path) {
  return path == FastPath::gemm_mma || path == FastPath::gemm_integer_mma || path == FastPath::attention_mma;
}

/// Those that a plan may take within these limits.
inline std::vector<FastPath> fast_paths_of(const Features& features) {
  std::vector<FastPath> paths;
  if (features.tensor_core_bytes > 0)
    paths = {FastPath::gemm_mma, FastPath::gemm_integer_mma, FastPath::attention_mma};
  if (features.wgmma)
    for (const FastPath path : {FastPath::gemm_wgmma, FastPath::gemm_tma, FastPath::attention_wgmma})
      paths.push_back(path);
  if (features.subgroup_size > 0) paths.push_back(FastPath::subgroups);
  if (features.matrices.m > 0) paths.push_back(FastPath::gemm_matrices);
  return paths;
}

/// Changes the limits so that no plan takes the path.
constexpr void withdraw(FastPath path, Features& features) {
  if (uses_mma_sync(path)) features.tensor_core_bytes = 0;
  if (path == FastPath::subgroups) features.subgroup_size = 0;
  if (path == FastPath::subgroups || path == FastPath::gemm_matrices) features.matrices = {};
  if (path == FastPath::gemm_tma) features.tma = false;
  if (path == FastPath::gemm_wgmma || path == FastPath::attention_wgmma) features.wgmma = false;
}

}  // namespace tensorop
