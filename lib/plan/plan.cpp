#include "plan/plan.hpp"

#include <algorithm>
#include <set>

#include "tensor/error.hpp"

namespace tensorop {

Step step_on(Problem problem, std::size_t inputs, std::size_t outputs) {
  Step step{std::move(problem)};
  for (int i = 0; i < static_cast<int>(inputs); ++i) step.reads.push_back(ValueId::input(i));
  for (int i = 0; i < static_cast<int>(outputs); ++i) step.writes.push_back(ValueId::output(i));
  return step;
}

std::vector<Choice> choices_for(const Problem& problem, const Features& features,
                                std::span<const std::string> excluded) {
  std::vector<Choice> distinct;
  for (const Choice& choice : problem.list_choices(features)) {
    const auto names_it = [&](const std::string& text) {
      return text == choice.kernel || text == choice.text();
    };
    if (std::ranges::count(distinct, choice) == 0 && std::ranges::none_of(excluded, names_it))
      distinct.push_back(choice);
  }
  if (distinct.empty()) throw unsupported("no kernel is left for it");
  return distinct;
}

void add_step(const Step& step, const Choice& choice, const Features& features, Plan& plan) {
  Destination destination{features, plan, step.reads, step.writes};
  const std::size_t first = plan.launches.size();
  step.problem.add_launches(choice, destination);
  const std::string text = choice.text();
  for (Launch& launch : std::span(plan.launches).subspan(first)) launch.choice = text;
}

void mark_constant_launches(Plan& plan, const std::vector<bool>& constant) {
  if (std::ranges::count(constant, true) == 0) return;
  std::set<ValueId> varying;
  const auto varies = [&](ValueId id) {
    if (id.kind == ValueId::Kind::input) return !constant.at(id.index);
    return id.kind == ValueId::Kind::output || varying.contains(id) || plan.temporaries[id.index].fill;
  };
  // A later launch may write to a buffer that an earlier one seemed to have to itself.
  for (std::size_t known = SIZE_MAX; std::exchange(known, varying.size()) != varying.size();) {
    for (Launch& launch : plan.launches) {
      launch.once = std::ranges::none_of(launch.buffers, varies);
      if (!launch.once) varying.insert(launch.written.begin(), launch.written.end());
    }
  }
}

}  // namespace tensorop
