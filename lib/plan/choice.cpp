#include "plan/choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace tensorop {

Choice Choice::with(const std::string& setting, std::int64_t value) const {
  Choice changed = *this;
  changed.settings[setting] = static_cast<int>(value);
  return changed;
}

std::string Choice::text() const {
  std::string result = kernel;
  for (const auto& [setting, value] : settings) result += fmt::format(" {}={}", setting, value);
  return result;
}

Choice make_choice(std::string kernel, const Limits& limits, int group) {
  const auto largest = static_cast<int>(std::bit_floor(static_cast<unsigned>(limits.max_group_size)));
  return {std::move(kernel), {{"group", std::min(group, largest)}, {"fixed", 0}}};
}

void add_varied(std::vector<Choice>& choices, const Choice& base, const std::string& setting,
                std::initializer_list<int> values) {
  choices.push_back(base);
  for (const int value : values) choices.push_back(base.with(setting, value));
}

void add_launch_variations(std::vector<Choice>& choices, const Choice& base, const Limits& limits) {
  for (const int group : {64, 128, 256, 512}) {
    if (group <= limits.max_group_size) choices.push_back(base.with("group", group));
  }
  choices.push_back(base.with("fixed", 1 - base["fixed"]));
}

std::vector<Choice> choices_around(const Choice& usual, const std::string& setting,
                                   std::initializer_list<int> values, const Limits& limits) {
  std::vector<Choice> choices;
  add_varied(choices, usual, setting, values);
  add_launch_variations(choices, usual, limits);
  return choices;
}

}  // namespace tensorop
