#pragma once

// The constants of gemm_wgmma's cost model. They are least-squares fits to times on an H100, which
// scripts/benchmarks/fit_wgmma_costs.py measures and fits again. They only rank the settings, so a wrong one
// costs speed and never a result.

namespace tensorop {

struct WgmmaCosts {
  // The multiprocessor.
  double cycles_a_microsecond = 1700;
  /// Groups on one multiprocessor hide each other's waiting by their number to this power.
  double resident_overlap = 0.27;

  // A producer's cycles for one load.
  double cp_async_cycles = 19.7;
  double cp_async_narrow_cycles = 4.2;       ///< More, for less than 16 bytes.
  double cp_async_reused_cycles = 25.9;      ///< More, where neighbouring windows read the same bytes.
  double cp_async_straddling_cycles = 11.6;  ///< More, where rows do not begin at cache lines.
  double vector_load_cycles = 27.4;          ///< Through registers, as are the rest.
  double gathered_load_cycles = 12.5;
  double scalar_load_cycles = 30;
  double cache_line_cycles = 0.55;  ///< For each line that a warp's load touches.
  double split_f32_cycles = 14.9;   ///< For each element.

  // A producer's other cycles.
  double k_tile_cycles = 105;           ///< For each K tile.
  double k_axis_cycles = 16.0;          ///< For each column and each axis of K but the first.
  double tma_missing_row_cycles = 8;    ///< For each row that TMA fills with zeros.
  double setup_cycles = 80;             ///< For each output tile.
  double setup_row_axis_cycles = 20.5;  ///< For each row and each of its axes but the first.

  // Bytes that are moved beyond those that are used, as shares of them.
  double narrow_tile_waste = 0.8;  ///< Over the tile's width.
  double half_line_waste = 0.59;
  double scattered_waste = 1.06;  ///< For each element that is skipped.

  // A consumer's cycles.
  double multiply_cycles = 1.06;  ///< For each column and 32 terms.
  /// Reading A from local memory costs as much as so many columns of B.
  double multiply_a_columns = 102;
  double multiply_sharpness = 4.5;  ///< Of the soft maximum of multiplying and reading.
  double add_f32_cycles = 54;       ///< For adding a K tile's sums to the totals.
  double epilogue_cycles = 400;
  double tma_store_cycles = 0.69;    ///< For each byte of a row.
  double plain_store_cycles = 13.5;  ///< For each store of a row.
  double output_byte_cycles = 0.048;
  double merge_cycles = 2000;       ///< With split-K.
  double merge_sum_cycles = 0.142;  ///< For each partial sum.

  // Waiting. A share is of the producer's own cycles.
  double register_latency_cycles = 300;  ///< For a K tile that goes through registers.
  double register_latency_share = 0.46;
  double async_latency_share = 0.11;
  double setup_latency_share = 0.11;
  /// What a stage of the pipeline is held for, beyond its multiplication.
  double async_stage_cycles = 108;
  double stage_issue_share = 0.71;
  /// Of the first tile's latency and set-up, which nothing hides.
  double first_tile_share = 1.45;
  /// Of the soft maximum of what works on a tile side by side.
  double tile_sharpness = 3;
  double launch_sharpness = 4;  ///< Of that of the tiles and the memory.

  // Memory. Rates are in bytes a microsecond.
  double l2_bytes_a_cycle = 73.5;  ///< For one multiprocessor.
  double cached_bytes = 36e6;      ///< Up to here, the data stays in the L2 cache.
  double cached_rate = 4.3e6;
  double memory_rate = 2.91e6;
  double pack_cached_bytes = 24e6;  ///< The same for gemm_pack.
  double pack_cached_rate = 5.1e6;
  double pack_memory_rate = 2.92e6;

  // Microseconds for a launch.
  double launch_time = 4.35;
  double tensor_maps_time = 0.23;  ///< More, with TMA.
  double tma_loads_time = 0.22;    ///< More again, if it loads.
  double pack_launch_time = 5.2;
};

}  // namespace tensorop
