#pragma once

// What the attention kernels' planners share.

#include "families/attention/problem.hpp"
#include "plan/portable_launch.hpp"

namespace tensorop {

/// A group's rows, the keys of one of its steps, and its columns.
struct AttentionTile {
  int rows = 1;
  int keys = 1;
  int values = 1;
};

/// Into how many parts the keys are split, so that the groups fill the device.
std::int64_t usual_splits(const AttentionProblem& problem, AttentionTile tile, const Limits& limits);

/// Completes a launch with what attention_state.inc expects. Adds it to the plan as often as it takes for no
/// group to have more than `most_keys`, and then the merge, if there is anything to merge.
void add_attention_launches(const AttentionProblem& problem, PortableLaunch launch, AttentionTile tile,
                            std::int64_t splits, std::int64_t most_keys, std::int64_t local_words,
                            Destination& to);

inline constexpr const char* attention_mma_kernel = "attention_mma";

/// None where the device or the problem does not suit.
std::vector<Choice> tensor_core_attention_choices(const AttentionProblem& problem, const Limits& limits);
void emit_tensor_core_attention(const AttentionProblem& problem, const Choice& choice, Destination& to);

}  // namespace tensorop
