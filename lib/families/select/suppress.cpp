#include "families/select/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"

namespace tensorop {

std::vector<Choice> choices(const SuppressProblem& /*problem*/, const Features& features) {
  return {Choice("keep_boxes", groups_of(256, features)), Choice("keep_boxes", groups_of(64, features))};
}

// A group's worth of boxes at a time, so that no loop depends on how many there are or are kept.
void emit(const SuppressProblem& problem, const Choice& choice, Destination& to) {
  const std::int64_t rows = problem.batches * problem.classes;
  const std::int64_t group = choice.launch().group;
  require_indexable(std::max(rows, 4 * problem.batches) * problem.boxes);
  const ValueId totals = to.plan.add_temporary({rows * size_of(DType::i32)});
  const auto start = [&](const std::string& kernel, std::int64_t first) {
    LaunchBuilder launch(kernel, choice.launch());
    launch.follows_indices();
    launch.writes("alive", to.writes[0]);
    launch.writes("totals", totals);
    launch.reads("boxes", to.reads[0]);
    launch.reads("order", to.reads[1]);
    launch.define("CENTERED", problem.centered ? 1 : 0);
    launch.argument("rows", rows);
    launch.divisor("classes", problem.classes);
    launch.argument("boxes", problem.boxes);
    launch.argument("most", problem.most);
    launch.argument("start", first);
    launch.bits_argument("threshold", std::bit_cast<std::uint32_t>(problem.threshold));
    return launch;
  };
  // Each work item holds its box against a group's worth of others.
  constexpr double work_a_pair = 40;
  const auto add = [&](Launch launch) {
    launch.group_work = work_a_pair * static_cast<double>(group * group);
    to.plan.launches.push_back(std::move(launch));
  };
  for (std::int64_t first = 0; first < problem.boxes; first += group) {
    // Four corners, a mark and a bit for each rival, for every box; and a bit for each that is kept.
    add(start("keep_boxes", first).for_groups(rows, (5 + group / 32) * group + group / 32));
    const std::int64_t later = problem.boxes - first - group;
    if (later <= 0) break;
    LaunchBuilder drop = start("drop_boxes", first);
    drop.divisor("row_groups", divide_up(later, 32));
    add(drop.for_groups(rows * divide_up(later, 32), 5 * group + 32));
  }
}

}  // namespace tensorop
