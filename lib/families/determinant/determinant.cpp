#include "families/determinant/problem.hpp"
#include "families/generate/problem.hpp"
#include "families/map/formulas.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"
#include "plan/sharder.hpp"

namespace tensorop {
namespace {

struct EliminateLocal : LaunchSettings {
  KERNEL_SETTINGS("eliminate_local")
};

int team_for(const DeterminantProblem& problem) {
  return std::max(floor_power_of_two(2 * problem.size - 1), 2);
}

// One more in a row spreads a column over the banks.
std::int64_t local_entries(const DeterminantProblem& problem, int group) {
  return std::int64_t{group} * (team_for(problem) + 1);
}

void emit_local(const DeterminantProblem& problem, const EliminateLocal& kernel, Destination& to) {
  require_indexable(2 * problem.matrices * problem.size * problem.size);
  LaunchBuilder launch(kernel);
  launch.require_arithmetic(problem.result, to.features);
  launch.writes("result", to.writes[0]);
  launch.reads("matrices", to.reads[0]);
  launch.local_array("entries", "Real", local_entries(problem, kernel.group));
  launch.define("TEAM", team_for(problem));
  launch.define_type("result", problem.result);
  launch.argument("matrices", problem.matrices);
  launch.argument("size", problem.size);
  to.plan.launches.push_back(
      launch.for_groups(divide_up(problem.matrices, kernel.group / team_for(problem))));
}

}  // namespace

std::vector<Choice> choices(const DeterminantProblem& problem, const Features& features) {
  std::vector<Choice> result;
  for (const int group : {64, 128, 32}) {
    const std::int64_t bytes = local_entries(problem, group) * size_of(computed_type(problem.result));
    if (group >= team_for(problem) && group <= features.max_group_size &&
        bytes <= features.local_memory_bytes && problem.size <= 64)
      result.emplace_back(EliminateLocal{{group}});
  }
  result.emplace_back("eliminate", groups_of(256, features));
  return result;
}

void emit(const DeterminantProblem& problem, const Choice& choice, Destination& to) {
  if (choice.is<EliminateLocal>()) return emit_local(problem, choice.as<EliminateLocal>(), to);
  // Up to here, searching in every work item costs less than a launch.
  constexpr std::int64_t longest_search = 16;
  const DType real = computed_type(problem.result);
  const auto pitch_of = [](std::int64_t size) { return size * size + 2; };
  const std::int64_t bytes = problem.matrices * pitch_of(problem.size - 1) * size_of(real);
  const std::array buffers{to.plan.add_temporary({bytes}), to.plan.add_temporary({bytes})};
  const TensorInfo rows{DType::i32, {problem.matrices}};
  const ValueId pivots = to.plan.add_temporary({rows.bytes()});
  std::vector<ValueId> reads{to.reads[0]};
  for (std::int64_t size = problem.size, pitch = size * size; size > 0; pitch = pitch_of(--size)) {
    GenerateProblem step{.kernel = "find_pivots",
                         .output = rows,
                         .inputs = {{"rest", {real, {problem.matrices, pitch}}}},
                         .numbers = {{"size", size}, {"pitch", pitch}},
                         .computes_in = real};
    if (size > longest_search) {
      emit_generated(step, reads, pivots, to);
      step.inputs.push_back({"pivots", rows});
      reads.push_back(pivots);
    }
    const bool last = size == 1;
    step.kernel = "eliminate";
    step.output = {last ? problem.result : real, {problem.matrices, last ? 1 : pitch_of(size - 1)}};
    step.constants = {{"LAST", last ? 1 : 0}};
    step.extents = {{"next_size", size - 1}, {"next_pitch", step.output.shape[1]}};
    emit_generated(step, reads, last ? to.writes[0] : buffers.at(size % 2), to);
    reads = {buffers.at(size % 2)};
  }
}

void add_stages(const DeterminantProblem& problem, const Operands& operands, Sharder& sharder) {
  const Shape space{problem.matrices};
  const std::int64_t bytes = problem.size * problem.size * size_of(computed_type(problem.result));
  sharder.add({.space = space, .least = {1}, .shard = [=](const Tile& tile) {
                 return shard_of(DeterminantProblem{problem.result, tile.extents[0], problem.size},
                                 {{operands.reads[0], box_in(space, bytes, tile.first, tile.extents)}},
                                 {tile_of(operands.writes[0], space, size_of(problem.result), tile)});
               }});
}

}  // namespace tensorop
