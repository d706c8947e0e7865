#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "backend/device_info.hpp"

namespace tensorop {

/// The settings that every kernel has. A kernel's struct derives from this, and names itself and its own
/// settings with KERNEL_SETTINGS. Each is an int, or an optional one that is left out of the text.
struct LaunchSettings {
  int group = 256;  ///< Work items in a group.
  int fixed = 0;    ///< 1 to compile the extents in.
};

// Users' tuning files hold these names.
#define KERNEL_SETTINGS(kernel, ...)                              \
  static constexpr std::string_view name = kernel;                \
  static constexpr std::string_view setting_names = #__VA_ARGS__; \
  auto own_settings() {                                           \
    return std::tie(__VA_ARGS__);                                 \
  }

template <typename Settings>
concept KernelSettings = std::derived_from<Settings, LaunchSettings> && requires(Settings settings) {
  settings.own_settings();
};

/// Groups of this size, or the largest that the device has, and extents as arguments.
LaunchSettings groups_of(int size, const Features& features);

/// Takes the first name off a list such as "rows, columns".
std::string take_name(std::string_view& names);

/// One way to solve a problem: any kernel and its settings, by their names. Planners make it from the
/// kernel's struct and turn it back into that, so only the tuner and what users type deal in names.
struct Choice {
  std::string kernel;
  std::map<std::string, int> settings;
  /// Whether it serves its family's problems of any shape, though it is listed only where it is quick.
  bool any_shape = false;

  Choice() = default;
  explicit Choice(std::string name, std::map<std::string, int> named = {})
      : kernel(std::move(name)), settings(std::move(named)) {}
  Choice(std::string name, const LaunchSettings& launch)
      : kernel(std::move(name)), settings{{"group", launch.group}, {"fixed", launch.fixed}} {}
  template <KernelSettings Settings>
  // NOLINTNEXTLINE(google-explicit-constructor): each kernel's settings are a choice.
  Choice(Settings typed) : Choice(std::string(Settings::name), typed) {
    for_each_setting(typed, [&](const std::string& name, std::optional<int> value) {
      if (value) settings[name] = *value;
    });
  }

  template <KernelSettings Settings>
  [[nodiscard]] bool is() const {
    return kernel == Settings::name;
  }
  template <KernelSettings Settings>
  [[nodiscard]] Settings as() const {
    Settings typed;
    static_cast<LaunchSettings&>(typed) = launch();
    for_each_setting(typed, [&](const std::string& name, auto& value) {
      if (settings.contains(name)) value = settings.at(name);
    });
    return typed;
  }

  [[nodiscard]] LaunchSettings launch() const { return {settings.at("group"), settings.at("fixed")}; }
  [[nodiscard]] Choice with_group(int group) const;
  [[nodiscard]] Choice with_fixed(int fixed) const;
  /// "copy_rows fixed=0 group=256 vectors=2".
  [[nodiscard]] std::string text() const;
  bool operator==(const Choice&) const = default;

 private:
  template <KernelSettings Settings>
  static void for_each_setting(Settings& typed, const auto& visit) {
    std::string_view names = Settings::setting_names;
    std::apply([&](auto&... values) { (visit(take_name(names), values), ...); }, typed.own_settings());
  }
};

/// The same choice, marked as one that serves any shape.
inline Choice for_any_shape(Choice choice) {
  choice.any_shape = true;
  return choice;
}

/// A family's table of kernels.
template <KernelSettings... Kernels>
struct KernelTable {
  static bool has(const Choice& choice) { return (choice.is<Kernels>() || ...); }

  /// Calls `use` with the struct of the chosen kernel.
  static void visit(const Choice& choice, const auto& use) {
    if (!has(choice)) throw std::logic_error("no such kernel in this family: " + choice.kernel);
    ((choice.is<Kernels>() ? use(choice.as<Kernels>()) : void()), ...);
  }
};

/// The settings, but for one.
template <KernelSettings Settings, typename Owner, typename Setting>
Settings with(Settings settings, Setting Owner::*setting, std::int64_t value) {
  settings.*setting = static_cast<int>(value);
  return settings;
}

/// Appends `base`, and then `base` with each value for a setting.
template <KernelSettings Settings, typename Owner, typename Setting>
void add_varied(std::vector<Choice>& choices, const Settings& base, Setting Owner::*setting,
                std::initializer_list<int> values) {
  choices.emplace_back(base);
  for (const int value : values) choices.emplace_back(with(base, setting, value));
}

/// Appends `base` with other group sizes, and with `fixed` reversed.
void add_launch_variations(std::vector<Choice>& choices, const Choice& base, const Features& features);

/// The default, its variations in one setting, and its launch variations.
template <KernelSettings Settings, typename Setting>
std::vector<Choice> choices_around(const Settings& preferred, Setting Settings::*setting,
                                   std::initializer_list<int> values, const Features& features) {
  std::vector<Choice> choices;
  add_varied(choices, preferred, setting, values);
  add_launch_variations(choices, preferred, features);
  return choices;
}

}  // namespace tensorop
