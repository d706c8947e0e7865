#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include "backend/device_info.hpp"

namespace tensorop {

/// One way to solve a problem: a kernel and its settings. Every choice has two settings:
/// `group`, the work items in a group, and `fixed`, which compiles the extents in.
struct Choice {
  std::string kernel;
  std::map<std::string, int> settings;
  /// Whether it serves its family's problems of any shape, though it is listed only where it is quick.
  bool any_shape = false;

  int operator[](const std::string& setting) const { return settings.at(setting); }
  [[nodiscard]] Choice with(const std::string& setting, std::int64_t value) const;
  /// "copy_rows fixed=0 group=256 vectors=2".
  [[nodiscard]] std::string text() const;
  bool operator==(const Choice&) const = default;
};

/// A choice with the usual group size, or the largest that the device has, and extents as arguments.
Choice make_choice(std::string kernel, const Limits& limits, int group = 256);

/// Appends `base`, and then `base` with each value for a setting.
void add_varied(std::vector<Choice>& choices, const Choice& base, const std::string& setting,
                std::initializer_list<int> values);

/// Appends `base` with other group sizes, and with `fixed` reversed.
void add_launch_variations(std::vector<Choice>& choices, const Choice& base, const Limits& limits);

/// `usual`, its variations in one setting, and its launch variations.
std::vector<Choice> choices_around(const Choice& usual, const std::string& setting,
                                   std::initializer_list<int> values, const Limits& limits);

}  // namespace tensorop
