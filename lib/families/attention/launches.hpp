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

/// Into how many parts the keys are split, so that each compute unit gets so many groups.
std::int64_t usual_splits(const AttentionProblem& problem, AttentionTile tile, int residents,
                          const Limits& limits);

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
bool has_plain_scores(const AttentionProblem& problem);
std::int64_t tensor_core_most_keys(const AttentionProblem& problem);
LaunchBuilder start_tensor_core_attention(const AttentionProblem& problem, const Choice& choice);

inline constexpr const char* attention_mma_kernel = "attention_mma";
inline constexpr const char* attention_wgmma_kernel = "attention_wgmma";

/// None where the device or the problem does not suit.
std::vector<Choice> mma_attention_choices(const AttentionProblem& problem, const Limits& limits);
std::vector<Choice> wgmma_attention_choices(const AttentionProblem& problem, const Limits& limits);
void emit_mma_attention(const AttentionProblem& problem, const Choice& choice, Destination& to);
void emit_wgmma_attention(const AttentionProblem& problem, const Choice& choice, Destination& to);

}  // namespace tensorop
