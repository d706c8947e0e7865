#include "families/attention/problem.hpp"
#include "families/copy/named_inputs.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {

std::vector<Choice> choices(const RotaryProblem& /*problem*/, const Features& features) {
  std::vector<Choice> result{Choice("rotary", groups_of(256, features))};
  add_launch_variations(result, Choice(result.front()), features);
  return result;
}

void emit(const RotaryProblem& problem, const Choice& choice, Destination& to) {
  const std::int64_t pairs = problem.rotated / 2;
  const int lanes = widest_lanes(size_of(problem.dtype),
                                 std::gcd(problem.head_size, problem.interleaved ? 2 * pairs : pairs));
  const std::int64_t tokens = problem.batch * problem.positions;
  const std::int64_t elements = tokens * problem.heads * problem.head_size;
  LaunchBuilder launch(choice.kernel, choice.launch());
  launch.follows_indices();
  launch.require_arithmetic(problem.dtype, to.features);
  launch.define("LANES", lanes);
  launch.define("INTERLEAVED", problem.interleaved ? 1 : 0);
  launch.argument("chunks", elements / lanes);
  launch.divisor("head_chunks", problem.head_size / lanes);
  launch.argument("turned_chunks", problem.rotated / lanes);
  launch.divisor("inner", problem.heads_last ? problem.heads : 1);
  launch.divisor("positions", problem.positions);
  launch.divisor("sequence_heads", problem.heads * problem.positions);
  launch.argument("sequence_rows", problem.has_ids || problem.rows == tokens ? problem.positions : 0);
  launch.define_flag("VIEW", problem.view.has_value());
  launch.argument("start", problem.view ? problem.view->start / lanes : 0);
  launch.argument("gap",
                  problem.view ? (problem.view->strides[2] - problem.heads * problem.head_size) / lanes : 0);
  launch.writes("y", to.writes[0]);
  std::vector<NamedInput> inputs{
      {"x", to.reads[0], problem.dtype, problem.view ? problem.view->source_elements : elements},
      {"cosines", to.reads[1], problem.dtype, problem.rows * pairs},
      {"sines", to.reads[2], problem.dtype, problem.rows * pairs}};
  if (problem.has_ids) inputs.push_back({"ids", to.reads[3], DType::i64, tokens});
  read_inputs(launch, inputs, to);
  to.plan.launches.push_back(launch.for_items(elements / lanes));
}

}  // namespace tensorop
