#include "families/scan/group_scan.hpp"
#include "families/scan/problem.hpp"
#include "families/select/problem.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {

std::vector<Choice> choices(const CompactProblem& /*problem*/, const Features& features) {
  return {Choice("compact", groups_of(features.local_memory_bytes > 20 << 10 ? 256 : 128, features)),
          Choice("compact", groups_of(64, features))};
}

void emit(const CompactProblem& problem, const Choice& choice, Destination& to) {
  constexpr std::int64_t items = 16;
  const int group = choice.launch().group;
  const std::int64_t elements = problem.input.elements();
  const std::int64_t tiles = divide_up(elements, group * items);
  const Shape shape = problem.input.rank() == 0 ? Shape{1} : problem.input.shape;
  require_indexable(2 * std::ssize(shape) * elements);
  const auto add = [&](LaunchBuilder& launch, std::int64_t scratch_words) {
    launch.reads("data", to.reads[0], "uint4");
    launch.define_type("data", problem.input.dtype);
    launch.define("ITEMS", items);
    define_group_scan(launch, group, 1, "uint", to.features);
    launch.argument("elements", elements);
    launch.argument("tiles", tiles);
    to.plan.launches.push_back(launch.for_groups(tiles, scratch_words));
  };
  const ValueId counts = to.plan.add_temporary({tiles * size_of(DType::i32)});
  LaunchBuilder counting(choice.kernel, choice.launch());
  counting.writes("counts", counts);
  add(counting, 0);
  const ValueId running = tiles == 1 ? counts : to.plan.add_temporary({tiles * size_of(DType::i32)});
  if (tiles > 1) emit_part(ScanProblem{DType::i32, 1, tiles}, counts, running, to);

  LaunchBuilder placing(choice.kernel, choice.launch());
  placing.follows_indices();
  placing.writes("places", to.writes[0]);
  placing.writes("count", to.writes[1]);
  placing.reads("counts", running);
  placing.define_type("places", problem.index_type);
  placing.define("RANK", std::ssize(shape));
  placing.divisors("extent", shape);
  add(placing, group * items);
}

}  // namespace tensorop
