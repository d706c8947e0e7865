#pragma once

// Plans gemm_wgmma, the GEMM for Hopper's tensor cores.

#include "families/gemm/kernels.hpp"
#include "families/gemm/views.hpp"
#include "families/gemm/wgmma_constants.hpp"

namespace tensorop {

/// How the producers bring in one operand, as wgmma_producer.cl names it.
struct Loader {
  enum class Kind { tma, along_k, along_mn, gather, decode };

  Kind kind = Kind::gather;
  bool k_major = true;
  int lanes = 1;
  bool by_cp_async = false;
  bool reused = false;
  int loads = 0;      ///< For each work item and K tile.
  int rows = 0;       ///< Whose places a work item keeps.
  int registers = 0;  ///< For the rows' places, and for what is held on its way.

  [[nodiscard]] bool by_registers() const { return kind != Kind::tma && !by_cp_async; }
};

/// Whether its factors are 8-bit floats, or 8-bit integers.
bool multiplies_float8(const Contraction& gemm);
bool multiplies_integers(const Contraction& gemm);

/// What follows from a tiling for one contraction.
struct WgmmaShape {
  WgmmaShape(const Contraction& gemm, const GemmWgmma& tiling);

  std::array<Loader, 2> loaders;
  int parts;  ///< Instructions that make up the tile's width.
  int output_lanes;
  bool tma_stores;
  int subtiles;
  int most_stages;
  int producer_registers;
  int consumer_registers;
  std::int64_t tiles;
  std::int64_t k_tiles;
  std::int64_t split_tiles;  ///< K tiles in a split.
  std::int64_t splits;

  bool spills;
};

/// In microseconds.
double estimated_time(std::span<const Contraction> gemms, const GemmWgmma& tiling, const Features& features,
                      const WgmmaCosts& fitted = {});

}  // namespace tensorop
