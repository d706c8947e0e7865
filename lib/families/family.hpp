#pragma once

// Each family gives the two functions behind choices_for and add_step.

#include <vector>

#include "plan/plan.hpp"

namespace tensorop {

/// Where a problem's launches go, and the buffers that they use.
struct Destination {
  const Limits& limits;
  Plan& plan;
  std::vector<Slot> reads;
  std::vector<Slot> writes;
};

std::vector<Choice> choices(const CopyProblem& problem, const Limits& limits);
void emit(const CopyProblem& problem, const Choice& choice, Destination& to);

std::vector<Choice> choices(const PasteProblem& problem, const Limits& limits);
void emit(const PasteProblem& problem, const Choice& choice, Destination& to);

std::vector<Choice> choices(const JoinProblem& problem, const Limits& limits);
void emit(const JoinProblem& problem, const Choice& choice, Destination& to);

std::vector<Choice> choices(const MapProblem& problem, const Limits& limits);
void emit(const MapProblem& problem, const Choice& choice, Destination& to);

std::vector<Choice> choices(const WindowProblem& problem, const Limits& limits);
void emit(const WindowProblem& problem, const Choice& choice, Destination& to);

std::vector<Choice> choices(const ReduceProblem& problem, const Limits& limits);
void emit(const ReduceProblem& problem, const Choice& choice, Destination& to);

std::vector<Choice> choices(const SampleProblem& problem, const Limits& limits);
void emit(const SampleProblem& problem, const Choice& choice, Destination& to);

std::vector<Choice> choices(const ScanProblem& problem, const Limits& limits);
void emit(const ScanProblem& problem, const Choice& choice, Destination& to);

std::vector<Choice> choices(const NormalizeProblem& problem, const Limits& limits);
void emit(const NormalizeProblem& problem, const Choice& choice, Destination& to);

std::vector<Choice> choices(const GatherProblem& problem, const Limits& limits);
void emit(const GatherProblem& problem, const Choice& choice, Destination& to);

std::vector<Choice> choices(const ResizeProblem& problem, const Limits& limits);
void emit(const ResizeProblem& problem, const Choice& choice, Destination& to);

std::vector<Choice> choices(const MatMulProblem& problem, const Limits& limits);
void emit(const MatMulProblem& problem, const Choice& choice, Destination& to);

std::vector<Choice> choices(const ConvProblem& problem, const Limits& limits);
void emit(const ConvProblem& problem, const Choice& choice, Destination& to);

/// Solves a part of a larger problem in the default way.
template <typename Part>
void emit_part(const Part& part, Slot source, Slot target, const Destination& whole) {
  Destination to{whole.limits, whole.plan, {source}, {target}};
  emit(part, choices(part, whole.limits).front(), to);
}

}  // namespace tensorop
