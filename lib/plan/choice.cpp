#include "plan/choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace tensorop {

std::string Choice::text() const {
  std::string result = kernel;
  for (const auto& [setting, value] : settings) result += fmt::format(" {}={}", setting, value);
  return result;
}

Choice Choice::with_group(int group) const {
  Choice changed = *this;
  changed.settings["group"] = group;
  return changed;
}

Choice Choice::with_fixed(int fixed) const {
  Choice changed = *this;
  changed.settings["fixed"] = fixed;
  return changed;
}

LaunchSettings groups_of(int size, const Features& features) {
  return {.group = std::min(
              size, static_cast<int>(std::bit_floor(static_cast<unsigned>(features.max_group_size))))};
}

std::string take_name(std::string_view& names) {
  std::string first(names.substr(0, names.find(',')));
  names.remove_prefix(std::min(names.size(), first.size() + std::string_view(", ").size()));
  return first;
}

void add_launch_variations(std::vector<Choice>& choices, const Choice& base, const Features& features) {
  for (const int group : {64, 128, 256, 512}) {
    if (group <= features.max_group_size) choices.push_back(base.with_group(group));
  }
  choices.push_back(base.with_fixed(1 - base.launch().fixed));
}

}  // namespace tensorop
