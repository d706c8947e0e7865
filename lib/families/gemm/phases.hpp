#pragma once

// A transposed convolution by sub-pixel phases, with no inserted zeros. Output y = stride * q + r - pad takes
// only the taps r, r + stride and so on, from the inputs q, q - 1 and so on. That is an ordinary convolution
// over q, with a channel for each phase r.

#include <utility>
#include <vector>

#include "families/gemm/contraction.hpp"
#include "plan/plan.hpp"

namespace tensorop {

/// Phases of one axis that have equally many taps.
struct PhaseGroup {
  Range phases;
  std::int64_t taps = 1;
  std::int64_t last_weight =
      0;  ///< The first phase's last tap. Taps are taken in reverse, so that inputs ascend.
};

/// Where the stride does not divide the kernel, the first phases have one tap more than the others.
std::vector<PhaseGroup> phase_groups(const WindowAxis& axis);

/// The values of q at which one of these phases has an output; perhaps none.
Range phase_places(const WindowAxis& axis, Range phases);

/// Whether every phase has a tap, and the taps of each are evenly spaced.
bool has_phases(const Patches& patches);

/// Each way to take one item from every list.
template <typename Item>
std::vector<std::vector<Item>> combinations(const std::vector<std::vector<Item>>& lists) {
  std::vector<std::vector<Item>> all(1);
  for (const std::vector<Item>& list : lists) {
    for (const std::vector<Item>& start : std::exchange(all, {})) {
      for (const Item& item : list) all.emplace_back(start).push_back(item);
    }
  }
  return all;
}

/// For kernels that know no phases: the ordinary convolution of the first ones, and the launches of them all,
/// with copies that gather their weights and interleave their outputs. `choice` is one for that convolution.
ConvProblem first_phase_convolution(const ConvProblem& conv);
void emit_by_phases(const ConvProblem& conv, const Choice& choice, Destination& to);

}  // namespace tensorop
