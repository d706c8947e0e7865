#pragma once

// The tile shapes of the kernels that keep K tiles in local memory, and which of them suits a contraction.

#include "families/gemm/contraction.hpp"

namespace tensorop {

enum class MainLoop {
  portable,
  lean,  ///< For GLSL on a GPU with few registers, where Mesa spills even the smallest portable tile.
  mma,
  f64_mma,
  integer_mma,
  matrices,
};

/// A group computes m x n outputs, and holds `stages` K tiles of length k in local memory. sub_m x sub_n is
/// the thread tile, or on the tensor cores the warp tile.
struct TileShape {
  MainLoop loop;
  int m;
  int n;
  int k;
  int sub_m;
  int sub_n;
  int stages;
  double speed;  ///< On large GEMMs, relative to the loop's best. 0 leaves it to the tuner.

  [[nodiscard]] int sub_tiles() const { return m * n / (sub_m * sub_n); }
  [[nodiscard]] int local_elements() const { return stages * k * (m + n); }
};

/// A TileShape and a split-K, as the settings of a kernel on matrix units.
struct WarpTileSettings : LaunchSettings {
  int tile_m = 0;
  int tile_n = 0;
  int tile_k = 0;
  int warp_m = 0;
  int warp_n = 0;
  int stages = 0;
  int split_k = 1;
};

/// The tile swizzle: strips of this many rows of tiles are worked through in turn, so that what they share
/// stays in cache.
inline constexpr std::int64_t swizzle_rows = 8;

/// What matrices.glsl expects.
void define_matrices(LaunchBuilder& launch, const CooperativeMatrices& shape);

std::int64_t tile_count(const Contraction& gemm, int rows, int columns);

/// Split-K: where there are too few tiles to keep the device busy, this many groups share each.
std::int64_t default_split_k(const Contraction& gemm, int rows, int columns, const Features& features);

/// A loop's shapes, the quickest for this contraction first.
std::vector<TileShape> ranked_tiles(MainLoop loop, const Contraction& gemm, const Features& features);

/// The settings of a kernel that lists a TileShape's sizes in their order, and then its split-K.
template <typename Kernel>
Kernel settings_for(const TileShape& tile, LaunchSettings launch, const Contraction& gemm,
                    const Features& features) {
  const auto splits = static_cast<int>(default_split_k(gemm, tile.m, tile.n, features));
  using Sizes = std::conditional_t<std::derived_from<Kernel, WarpTileSettings>, WarpTileSettings, Kernel>;
  return Kernel{Sizes{launch, tile.m, tile.n, tile.k, tile.sub_m, tile.sub_n, tile.stages, splits}};
}

}  // namespace tensorop
