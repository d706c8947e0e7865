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

Choice Choice::with_group(int group) const {
  return with("group", group);
}

Choice Choice::with_fixed(int fixed) const {
  return with("fixed", fixed);
}

LaunchSettings groups_of(int size, const Limits& limits) {
  return {.group =
              std::min(size, static_cast<int>(std::bit_floor(static_cast<unsigned>(limits.max_group_size))))};
}

std::string take_name(std::string_view& names) {
  std::string first(names.substr(0, names.find(',')));
  names.remove_prefix(std::min(names.size(), first.size() + std::string_view(", ").size()));
  return first;
}

Choice make_choice(std::string kernel, const Limits& limits, int group) {
  return {std::move(kernel), groups_of(group, limits)};
}

void add_varied(std::vector<Choice>& choices, const Choice& base, const std::string& setting,
                std::initializer_list<int> values) {
  choices.push_back(base);
  for (const int value : values) choices.push_back(base.with(setting, value));
}

void add_launch_variations(std::vector<Choice>& choices, const Choice& base, const Limits& limits) {
  for (const int group : {64, 128, 256, 512}) {
    if (group <= limits.max_group_size) choices.push_back(base.with_group(group));
  }
  choices.push_back(base.with_fixed(1 - base.launch().fixed));
}

std::vector<Choice> choices_around(const Choice& usual, const std::string& setting,
                                   std::initializer_list<int> values, const Limits& limits) {
  std::vector<Choice> choices;
  add_varied(choices, usual, setting, values);
  add_launch_variations(choices, usual, limits);
  return choices;
}

}  // namespace tensorop
