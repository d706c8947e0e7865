#include "harness/models/perturbed_runs.hpp"

#include <cmath>

namespace tensorop {

PerturbedRuns::PerturbedRuns(ModelRunner& runner, Interpreter start, const NamedSources& goldens)
    : shared_{runner, goldens, runner.host().device().max_memory / 4}, start_(std::move(start)) {}

PerturbedRun& PerturbedRuns::run(Varying varying, int number) {
  PerturbedRun::Change change{.keeps_f32 = varying == Varying::precision};
  if (varying == Varying::draws) {
    change.redraw = number;
  } else if (varying == Varying::choices) {
    change.choice = number;
  } else if (varying == Varying::operands) {
    change = {.keeps_f32 = true, .without = shared_.small_operands.at(number)};
  } else if (varying == Varying::grids) {
    change = {.directions = Directions{.seed = static_cast<std::uint64_t>(number)},
              .keeps_f32 = true,
              .grid = std::exp2(-static_cast<double>(number) / runs_in_a_round)};
  } else if (number > 0) {
    const bool is_reversed = number > runs_in_a_round / 2 && number <= runs_in_a_round;
    const std::uint64_t seed = is_reversed ? number - runs_in_a_round / 2 : number;
    change.directions = {.seed = seed, .reversed = is_reversed, .by_value = seed % 4 == 0};
  }
  return runs_.try_emplace({varying, number}, shared_, start_, change).first->second;
}

std::optional<Tensor> PerturbedRuns::value_in(Varying varying, int number, const NodeTensor& tensor) {
  shared_.runner.options().on_progress(std::min(number, most_runs), most_runs,
                                       "bounds for " + tensor.node.name);
  const std::vector<NamedValue> tensors = run(varying, number).tensors_at(tensor.node, tensor.slot);
  if (tensor.element >= tensors.size()) return std::nullopt;
  return tensors[tensor.element].value.reader().read_all();
}

}  // namespace tensorop
