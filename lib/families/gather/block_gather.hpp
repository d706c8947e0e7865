#pragma once

#include "families/generate/block_decoding.hpp"

namespace tensorop {

/// A decoding that has indices, and no groups. Its shards read only their own parts of the table.
struct BlockGatherProblem {
  BlockDecoding form;
};

std::vector<Choice> choices(const BlockGatherProblem& problem, const Features& features);
void emit(const BlockGatherProblem& problem, const Choice& choice, Destination& to);
void add_stages(const BlockGatherProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop
