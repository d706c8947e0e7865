#pragma once

// What the kernels that sort share.

#include <optional>

#include "families/select/problem.hpp"
#include "plan/launch_builder.hpp"

namespace tensorop {

int entry_words(const SortProblem& problem);

/// Begins a launch with what entries.inc expects. `rows` is the input, with the sorted axis last.
LaunchBuilder start_sorting(std::string_view kernel, const LaunchSettings& settings,
                            const SortProblem& problem, ValueId rows);

/// What sorted_runs.inc expects. With no target, the launch writes the problem's outputs.
void write_runs(LaunchBuilder& launch, const SortProblem& problem, std::optional<ValueId> target,
                std::int64_t keep, const Destination& to);

struct RadixSort : LaunchSettings {
  int items = 16;  ///< Entries of a tile that a work item holds.
  KERNEL_SETTINGS("radix_sort", items)

  /// The best guess first.
  static std::vector<Choice> choices(const Features& features);
  void emit(const SortProblem& problem, ValueId rows, Destination& to) const;
};

}  // namespace tensorop
