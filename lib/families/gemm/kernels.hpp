#pragma once

// The kernels that multiply floats. Each says which contractions it takes, lists its choices, and plans one.

#include "families/gemm/contraction.hpp"
#include "families/gemm/tiles.hpp"

namespace tensorop {

/// How well a kernel serves a contraction on a device.
enum class Fit {
  none,
  fallback,  ///< It is listed after the kernels that fit well.
  good,
};

/// Each row of A times the whole of B, at any alignment.
struct Gemv : LaunchSettings {
  int row_threads = 1;  ///< Work items that share a sum.
  KERNEL_SETTINGS("gemv", row_threads)

  static Fit fit(const Contraction& gemm, const Features& features);
  static std::vector<Choice> choices(const Contraction& gemm, const Features& features);
  void emit(const Contraction& gemm, Destination& to) const;
};

/// The same for OpenCL on a processor, where B has long runs of neighbours.
struct GemvCpu : LaunchSettings {
  int simd_bytes = 16;
  KERNEL_SETTINGS("gemv_cpu", simd_bytes)

  static Fit fit(const Contraction& gemm, const Features& features);
  static std::vector<Choice> choices(const Contraction& gemm, const Features& features);
  void emit(const Contraction& gemm, Destination& to) const;
};

/// For Hopper's tensor cores. docs/gemm.md explains the settings.
struct GemmWgmma : LaunchSettings {
  int tile_m = 0;
  int tile_n = 0;
  int tile_k = 0;
  int producers = 1;
  int residents = 1;  ///< Groups on a multiprocessor.
  int split_k = 1;
  int tma = 1;
  int stages = 0;
  int pack_a = 0;  ///< Each a Packing.
  int pack_b = 0;
  KERNEL_SETTINGS("gemm_wgmma", tile_m, tile_n, tile_k, producers, residents, split_k, tma, stages, pack_a,
                  pack_b)

  [[nodiscard]] int consumers() const { return tile_m / 64; }

  static Fit fit(const Contraction& gemm, const Features& features);
  static std::vector<Choice> choices(const Contraction& gemm, const Features& features);
  void emit(const Contraction& gemm, Destination& to) const;
};

/// For OpenCL on a processor. It takes one launch, which reads the factors as they lie.
struct GemmCpu : LaunchSettings {
  int simd_bytes = 16;
  int thread_m = 1;  ///< The microkernel has so many rows, of so many vectors.
  int thread_vectors = 1;
  std::optional<int> phases;
  KERNEL_SETTINGS("gemm_cpu", simd_bytes, thread_m, thread_vectors, phases)

  static Fit fit(const Contraction& gemm, const Features& features);
  static std::vector<Choice> choices(const Contraction& gemm, const Features& features);
  void emit(const Contraction& gemm, Destination& to) const;
};

/// For NVIDIA's tensor cores from Ampere on.
struct GemmMma : WarpTileSettings {
  std::optional<int> phases;
  KERNEL_SETTINGS("gemm_mma", tile_m, tile_n, tile_k, warp_m, warp_n, stages, split_k, phases)

  static Fit fit(const Contraction& gemm, const Features& features);
  static std::vector<Choice> choices(const Contraction& gemm, const Features& features);
  void emit(const Contraction& gemm, Destination& to) const;
};

/// For f64 on Hopper's tensor cores.
struct GemmF64Mma : WarpTileSettings {
  std::optional<int> phases;
  KERNEL_SETTINGS("gemm_f64_mma", tile_m, tile_n, tile_k, warp_m, warp_n, stages, split_k, phases)

  static Fit fit(const Contraction& gemm, const Features& features);
  static std::vector<Choice> choices(const Contraction& gemm, const Features& features);
  void emit(const Contraction& gemm, Destination& to) const;
};

/// For Vulkan's cooperative matrices.
struct GemmMatrices : WarpTileSettings {
  std::optional<int> phases;
  KERNEL_SETTINGS("gemm_matrices", tile_m, tile_n, tile_k, warp_m, warp_n, stages, split_k, phases)

  static Fit fit(const Contraction& gemm, const Features& features);
  static std::vector<Choice> choices(const Contraction& gemm, const Features& features);
  void emit(const Contraction& gemm, Destination& to) const;
};

/// For any device. The settings are those of a TileShape.
struct GemmTiled : LaunchSettings {
  int tile_m = 0;
  int tile_n = 0;
  int tile_k = 0;
  int thread_m = 0;
  int thread_n = 0;
  int stages = 0;
  int split_k = 1;
  std::optional<int> phases;
  KERNEL_SETTINGS("gemm_tiled", tile_m, tile_n, tile_k, thread_m, thread_n, stages, split_k, phases)

  static Fit fit(const Contraction& gemm, const Features& features);
  static std::vector<Choice> choices(const Contraction& gemm, const Features& features);
  void emit(const Contraction& gemm, Destination& to) const;
};

/// What line_epilogue.cl expects, for lines that are the output's rows, or else its columns.
void define_addend_step(const Contraction& gemm, bool along_rows, LaunchBuilder& launch);

/// In the order in which they are preferred.
using GemmKernels =
    KernelTable<GemvCpu, Gemv, GemmWgmma, GemmCpu, GemmMma, GemmF64Mma, GemmMatrices, GemmTiled>;
/// Those for which `phases` = 1 has a transposed convolution taken as the ordinary ones of phases.hpp.
using PhasedKernels = KernelTable<GemmCpu, GemmMma, GemmF64Mma, GemmMatrices, GemmTiled>;

/// The choices of each kernel that takes it, the best guess first.
std::vector<Choice> gemm_choices(const Contraction& gemm, const Features& features);
void emit_gemm(const Contraction& gemm, const Choice& choice, Destination& to);

}  // namespace tensorop
