#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/bench/sampling.hpp"
#include "harness/execute/execution.hpp"

namespace tensorop {

/// How one way of running a job fared.
struct Trial {
  std::string candidate;
  Timing timing;
  std::string fault;   ///< Why it has no timing.
  bool wrong = false;  ///< Whether that is because it ran and gave a wrong result.
};

struct Search {
  std::vector<Trial> trials;  ///< In the order of the candidates: the default is first.
  std::string winner;         ///< Empty where no candidate was right.
};

/// Tries each candidate briefly, then the quickest few again for longer. The default stays the winner
/// unless another is clearly quicker.
Search search(const std::vector<std::string>& candidates,
              const std::function<Trial(const std::string& candidate, const Budget&)>& attempt);

/// Switches the execution to a candidate, checks its result, and times it.
Trial try_candidate(Execution& execution, Job& job, int buffer_sets, const std::string& candidate,
                    const Budget& budget);

}  // namespace tensorop
