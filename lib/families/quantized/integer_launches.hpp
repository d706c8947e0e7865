#pragma once

// What the launches of an integer product share.

#include "families/copy/named_inputs.hpp"
#include "families/quantized/problem.hpp"

namespace tensorop {

/// Which of the problem's tables a launch applies.
struct EpilogueParts {
  bool zero_points = true;
  bool the_rest = true;  ///< Without it, the results are the i32 sums.
};

/// Gives a launch what integer_epilogue.inc expects, `target` to write, and `operands` to read.
void describe_epilogue(const IntegerGemmProblem& problem, EpilogueParts parts, ValueId target,
                       std::vector<NamedInput> operands, LaunchBuilder& launch, const Destination& to);

/// Adds a launch whose work items each give four columns.
void add_by_fours(const IntegerGemmProblem& problem, LaunchBuilder launch, Plan& plan);

/// Whether a convolution's images are its B as they stand.
bool is_pointwise(const IntegerGemmProblem& problem);

/// Stores a convolution's B, in rows of whole chunks.
ValueId emit_im2col(const IntegerGemmProblem& problem, Destination& to);

void emit_direct_convolution(const IntegerGemmProblem& problem, const Choice& choice, Destination& to);

}  // namespace tensorop
