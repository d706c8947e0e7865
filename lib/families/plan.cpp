#include "plan/plan.hpp"

#include <algorithm>

#include "families/family.hpp"

namespace tensorop {

std::vector<Choice> choices_for(const Problem& problem, const Limits& limits) {
  const std::vector<Choice> listed =
      std::visit([&](const auto& kind) { return choices(kind, limits); }, problem);
  std::vector<Choice> distinct;
  for (const Choice& choice : listed) {
    if (std::ranges::find(distinct, choice) == distinct.end()) distinct.push_back(choice);
  }
  return distinct;
}

void add_step(const Step& step, const Choice& choice, const Limits& limits, Plan& plan) {
  Destination destination{limits, plan, {}, {}};
  for (const int input : step.reads) destination.reads.push_back({Slot::Kind::input, input});
  for (const int output : step.writes) destination.writes.push_back({Slot::Kind::output, output});
  std::visit([&](const auto& kind) { emit(kind, choice, destination); }, step.problem);
}

}  // namespace tensorop
