#pragma once

// A candidate is one way to run an operation: a choice for each of its steps. As text, it is
// "window_patch columns=4 group=128; reduce_rows loads=8".

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "plan/plan.hpp"

namespace tensorop {

using Candidate = std::vector<Choice>;

std::string text_of(const Candidate& candidate);
/// Nothing where a setting is no NAME=NUMBER.
std::optional<Candidate> parse_candidate(std::string_view text);

/// The choices for each of some steps, the default first.
class Candidates {
 public:
  /// `excluded` is as choices_for takes it. Throws `unsupported` where a step is left with none.
  Candidates(std::span<const Step> steps, const Features& features,
             std::span<const std::string> excluded = {});

  [[nodiscard]] Candidate default_candidate() const;

  /// The default, and then each step varied on its own. Steps with the same choices vary together.
  [[nodiscard]] std::vector<std::string> names() const;

  /// The first candidate that has the kernels and settings in `text`. So
  /// settings that the text leaves out, perhaps because it is older than they are, get their default values.
  [[nodiscard]] std::optional<Candidate> find(std::string_view text) const;

 private:
  std::vector<std::vector<Choice>> choices_;
};

}  // namespace tensorop
