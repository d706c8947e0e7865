#pragma once

// What the attention kernels' planners share.

#include <functional>

#include "families/attention/problem.hpp"
#include "plan/launch_builder.hpp"

namespace tensorop {

/// A group's rows, the keys of one of its steps, and its columns.
struct AttentionTile {
  int rows = 1;
  int keys = 1;
  int values = 1;
};

/// Of q, k or v, which are 0, 1 and 2.
HeadsView view_of(const AttentionProblem& problem, int tensor);

/// Into how many parts the keys are split, so that each compute unit gets so many groups.
std::int64_t usual_splits(const AttentionProblem& problem, AttentionTile tile, int residents,
                          const Features& features);

/// Gives a launch its grid. A line is one split of one key head, and has so many tiles of the result.
using AttentionGrid =
    std::function<Launch(LaunchBuilder launch, std::int64_t lines, std::int64_t line_tiles)>;
AttentionGrid group_for_each_tile(std::int64_t local_bytes);

/// Completes a launch with what attention_state.inc expects. Adds it to the plan as often as it takes for no
/// group to have more than `most_keys`, and then the merge, if there is anything to merge.
void add_attention_launches(const AttentionProblem& problem, LaunchBuilder launch, AttentionTile tile,
                            std::int64_t splits, std::int64_t most_keys, const AttentionGrid& grid,
                            Destination& to);

// For the kernels that include attention_fragments.cl.
bool suits_tensor_cores(const AttentionProblem& problem);
/// Whether it is one wave of a few steps. Then all that counts is how soon a group starts, and ends.
bool is_short(const AttentionProblem& problem, const Features& features);
/// The splits of the keys that make each part short, and the parts one wave of groups; 0 if none do.
std::int64_t splits_for_one_wave(const AttentionProblem& problem, const Features& features);
bool has_plain_scores(const AttentionProblem& problem);
/// Their MASK_ROWS.
int fetched_mask_rows(const AttentionProblem& problem);
std::int64_t tensor_core_most_keys(const AttentionProblem& problem);
LaunchBuilder start_tensor_core_attention(const AttentionProblem& problem, const Choice& choice,
                                          FastPath path);

// Each kernel lists no choices where the device or the problem does not suit it. `splits` groups share the
// keys.

/// For Hopper. A group is one producer, and a consumer for each 64 rows.
struct AttentionWgmma : LaunchSettings {
  int tile_keys = 0;
  int splits = 1;
  KERNEL_SETTINGS("attention_wgmma", tile_keys, splits)

  static std::vector<Choice> choices(const AttentionProblem& problem, const Features& features);
  void emit(const AttentionProblem& problem, Destination& to) const;
};

/// For NVIDIA's tensor cores from Ampere on.
struct AttentionMma : LaunchSettings {
  int warp_m = 0;  ///< Rows for each warp.
  int tile_keys = 0;
  int stages = 0;
  int splits = 1;
  std::optional<int> key_warps;  ///< Warps that have the same rows, and share out their keys.
  KERNEL_SETTINGS("attention_mma", warp_m, tile_keys, stages, splits, key_warps)

  static std::vector<Choice> choices(const AttentionProblem& problem, const Features& features);
  void emit(const AttentionProblem& problem, Destination& to) const;
};

/// For OpenCL on a processor.
struct AttentionCpu : LaunchSettings {
  int simd_bytes = 16;
  int thread_m = 1;  ///< The microkernel has so many keys or columns, of so many vectors of rows.
  int thread_vectors = 1;
  int splits = 1;
  KERNEL_SETTINGS("attention_cpu", simd_bytes, thread_m, thread_vectors, splits)

  static std::vector<Choice> choices(const AttentionProblem& problem, const Features& features);
  void emit(const AttentionProblem& problem, Destination& to) const;
};

/// For any device.
struct AttentionTiled : LaunchSettings {
  int thread_rows = 0;
  int step = 0;  ///< How much of a sum is in local memory at a time.
  int splits = 1;
  KERNEL_SETTINGS("attention_tiled", thread_rows, step, splits)

  static std::vector<Choice> choices(const AttentionProblem& problem, const Features& features);
  void emit(const AttentionProblem& problem, Destination& to) const;
};

/// The same on Vulkan's cooperative matrices.
struct AttentionMatrices : LaunchSettings {
  int splits = 1;
  KERNEL_SETTINGS("attention_matrices", splits)

  static std::vector<Choice> choices(const AttentionProblem& problem, const Features& features);
  void emit(const AttentionProblem& problem, Destination& to) const;
};

using AttentionKernels =
    KernelTable<AttentionWgmma, AttentionMma, AttentionCpu, AttentionMatrices, AttentionTiled>;

}  // namespace tensorop
