#pragma once

#include "backend/own_kernel.hpp"
#include "plan/problem.hpp"

namespace tensorop {

/// One launch of a user's kernel. Reads: an operation's inputs. Writes: its outputs.
struct OwnKernelProblem {
  std::shared_ptr<const OwnKernel> kernel;
};

std::vector<Choice> choices(const OwnKernelProblem& problem, const Features& features);
void emit(const OwnKernelProblem& problem, const Choice& choice, Destination& to);

}  // namespace tensorop
