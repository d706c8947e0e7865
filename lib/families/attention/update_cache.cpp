#include "families/attention/problem.hpp"
#include "families/copy/named_inputs.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// Whether a launch makes the queries, the keys and the values.
using CacheParts = std::array<bool, 3>;

std::vector<NamedInput> cache_inputs(const CacheUpdateProblem& problem, const CacheParts& parts,
                                     const Shape& pitches, const Destination& to) {
  const bool has_past = problem.past_capacity > 0 && !problem.in_place;
  auto next = to.reads.begin() + (problem.is_packed ? 1 : 3);
  std::vector<NamedInput> inputs{{"last_keys", *next++, DType::i32, problem.batch}};
  for (const std::size_t part : {0, 1, 2}) {
    const NamedInput fresh{std::array{"q", "k", "v"}.at(part), to.reads[problem.is_packed ? 0 : part],
                           problem.dtype, problem.batch * problem.positions * pitches[part]};
    if (parts.at(part)) inputs.push_back(fresh);
    if (part == 0) continue;
    // A stand-in that is never read lets the first step and the later ones share a program.
    NamedInput past{part == 1 ? "past_keys" : "past_values", fresh.value, problem.dtype};
    if (has_past)
      past = {past.name, *next++, problem.dtype,
              problem.batch * problem.kv_heads * problem.past_capacity * problem.head_size};
    if (parts.at(part)) inputs.push_back(past);
  }
  if (problem.rotated == 0) return inputs;
  for (const char* name : {"cosines", "sines"})
    inputs.push_back({name, *next++, problem.dtype, problem.angle_rows * problem.rotated / 2});
  if (problem.position_ids > 0) inputs.push_back({"positions", *next, DType::i64, problem.position_ids});
  return inputs;
}

void add_cache_launch(const CacheUpdateProblem& problem, const CacheParts& parts, const Choice& choice,
                      Destination& to) {
  const int lanes = widest_lanes(
      size_of(problem.dtype), std::gcd(problem.head_size, problem.rotated / (problem.interleaved ? 1 : 2)));
  const std::int64_t rows = problem.in_place ? problem.positions : problem.capacity;
  const std::int64_t q_width = problem.heads * problem.head_size;
  const std::int64_t kv_width = problem.kv_heads * problem.head_size;
  Shape pitches = problem.is_packed ? Shape(3, q_width + 2 * kv_width) : Shape{q_width, kv_width, kv_width};
  Shape starts = problem.is_packed ? Shape{0, q_width, q_width + kv_width} : Shape(3);
  Shape chunks{problem.positions * q_width, rows * kv_width, rows * kv_width};
  require_indexable(problem.batch * (chunks[0] + 2 * problem.capacity * kv_width));

  LaunchBuilder launch(choice.kernel, choice.launch());
  launch.follows_indices();
  for (const std::size_t part : {0, 1, 2}) {
    launch.define_flag(std::array{"MAKES_Q", "MAKES_K", "MAKES_V"}.at(part), parts.at(part));
    if (parts.at(part)) launch.writes(std::array{"queries", "keys", "values"}.at(part), to.writes[part]);
  }
  if (parts[0]) launch.writes("lengths", to.writes[3]);
  read_inputs(launch, cache_inputs(problem, parts, pitches, to), to);
  for (const std::size_t part : {0, 1, 2}) {
    pitches[part] /= lanes;
    starts[part] /= lanes;
    chunks[part] = parts.at(part) ? problem.batch * chunks[part] / lanes : 0;
  }
  launch.define_type("x", problem.dtype);
  launch.define("LANES", lanes);
  launch.define_flag("ROTATES", problem.rotated > 0);
  launch.define_flag("INTERLEAVED", problem.interleaved);
  launch.define_flag("IN_PLACE", problem.in_place);
  launch.arguments("chunks", chunks);
  launch.arguments("start", starts);
  launch.arguments("pitch", pitches);
  launch.divisor("head_chunks", problem.head_size / lanes);
  launch.argument("turned_chunks", problem.rotated / lanes);
  launch.divisor("heads", problem.heads);
  launch.divisor("kv_heads", problem.kv_heads);
  launch.divisor("positions", problem.positions);
  launch.divisor("rows", rows);
  launch.argument("capacity", problem.capacity);
  launch.argument("past_capacity", problem.past_capacity);
  launch.argument("angle_rows", problem.angle_rows);
  launch.argument("is_first", problem.is_first ? 1 : 0);
  to.plan.launches.push_back(launch.for_items(chunks[0] + chunks[1] + chunks[2]));
}

}  // namespace

std::vector<Choice> choices(const CacheUpdateProblem& /*problem*/, const Features& features) {
  std::vector<Choice> result{Choice("update_cache", groups_of(256, features))};
  add_launch_variations(result, Choice(result.front()), features);
  return result;
}

void emit(const CacheUpdateProblem& problem, const Choice& choice, Destination& to) {
  constexpr int most_buffers = 13;
  if (to.features.max_buffers >= most_buffers)
    return add_cache_launch(problem, {true, true, true}, choice, to);
  for (const int part : {0, 1, 2}) add_cache_launch(problem, {part == 0, part == 1, part == 2}, choice, to);
}

}  // namespace tensorop
