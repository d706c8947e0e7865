// Links an element-wise formula to the launch that produces its input.

#include <algorithm>

#include "families/map/formula_table.hpp"
#include "families/map/map_chunk.hpp"

namespace tensorop {
namespace {

// A kernel has one float type to compute in, and its own idea of 64-bit integers.
bool shares_types(const Expr& expr, const LaunchBuilder& launch) {
  const bool in_f64 = launch.defines("FLOAT64");
  if (!in_f64 && (launch.defines("WIDE_BITS") || launch.defines("WORD_PAIRS"))) return false;
  return std::ranges::all_of(expr.nodes(), [&](const Expr& node) {
    if (is_float(node.type())) return (node.type() == DType::f64) == in_f64;
    return size_of(node.type()) < 8 && (node.kind() != Expr::Kind::formula || node.formula().name != "pow");
  });
}

bool can_link(const MapProblem& map, const LaunchBuilder& launch, const Features& features) {
  const auto [bytes, lanes, with_operands] = launch.linkable_output();
  const std::int64_t operands = std::ssize(map.inputs) - 1;
  const int result_bytes = size_of(map.output.dtype);
  return (with_operands || (operands == 0 && result_bytes == bytes)) && result_bytes * lanes <= 16 &&
         operands < most_map_inputs && launch.buffer_count() + operands <= features.max_buffers &&
         shares_types(map.expr, launch);
}

Launch linked_launch(const Launch& plain, const MapProblem& map, std::span<const ValueId> operands,
                     const Destination& to) {
  LaunchBuilder launch = *plain.linkable;
  const auto [bytes, lanes, with_operands] = launch.linkable_output();
  launch.redirect_output(to.writes[0], size_of(map.output.dtype));
  describe_map(map, lanes, operands, to.features, launch);
  launch.define("RESULT_CHUNK", std::int64_t{size_of(map.output.dtype)} * lanes);
  launch.define("PRODUCED_BYTES", bytes);
  launch.define("PRODUCED_CHUNK", std::int64_t{bytes} * lanes);
  Launch linked = launch.for_groups(plain.groups);
  linked.group_work = plain.group_work;
  // The output may also stand in for buffers that the kernel does not use.
  std::ranges::replace(linked.buffers, plain.buffers.front(), to.writes[0]);
  std::ranges::replace(linked.written, plain.buffers.front(), to.writes[0]);
  return linked;
}

}  // namespace

std::vector<Choice> choices(const LinkedProblem& problem, const Features& features) {
  return problem.producer.list_choices(features);
}

void emit(const LinkedProblem& problem, const Choice& choice, Destination& to) {
  const MapProblem& map = problem.map;
  const auto first_operand = to.reads.end() - (std::ssize(map.inputs) - 1);
  std::vector<ValueId> operands(first_operand, to.reads.end());
  const ValueId produced = to.plan.add_temporary({map.inputs.back().bytes()});
  Destination first{to.features, to.plan, {to.reads.begin(), first_operand}, {produced}};
  problem.producer.add_launches(choice, first);

  std::vector<Launch>& launches = to.plan.launches;
  const auto touches = [&](const Launch& launch) { return std::ranges::count(launch.buffers, produced) > 0; };
  if (std::ranges::count_if(launches, touches) == 1 && launches.back().buffers.front() == produced &&
      launches.back().linkable && can_link(map, *launches.back().linkable, to.features)) {
    launches.back() = linked_launch(launches.back(), map, operands, to);
    to.plan.temporaries[produced.index].bytes = 0;
    return;
  }
  operands.push_back(produced);
  Destination second{to.features, to.plan, operands, to.writes};
  emit(map, choices(map, to.features).front(), second);
}

}  // namespace tensorop
