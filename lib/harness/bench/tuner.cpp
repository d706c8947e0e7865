#include "harness/bench/tuner.hpp"

#include <algorithm>

#include "tensor/error.hpp"

namespace tensorop {
namespace {

constexpr Budget heat{.warm_up = 0.003, .least = 0.01, .most = 0.02, .fewest_samples = 1};
constexpr Budget final_round{.warm_up = 0.005, .least = 0.03, .most = 0.1, .fewest_samples = 3};
constexpr std::size_t finalists = 3;
constexpr double least_gain = 0.02;

}  // namespace

Search search(const std::vector<std::string>& candidates,
              const std::function<Trial(const std::string&, const Budget&)>& attempt) {
  Search result;
  for (const std::string& candidate : candidates) result.trials.push_back(attempt(candidate, heat));

  std::vector<Trial*> ranking;
  const auto rank = [&] {
    std::erase_if(ranking, [](const Trial* trial) { return !trial->fault.empty(); });
    std::ranges::stable_sort(ranking, {}, [](const Trial* trial) { return trial->timing.median; });
  };
  for (Trial& trial : result.trials) ranking.push_back(&trial);
  rank();
  if (ranking.size() > 1) {
    // The quickest of many short timings is partly the luckiest.
    ranking.resize(std::min(ranking.size(), finalists));
    Trial* const standard = &result.trials.front();
    if (standard->fault.empty() && std::ranges::find(ranking, standard) == ranking.end())
      ranking.push_back(standard);
    for (Trial* trial : ranking) *trial = attempt(trial->candidate, final_round);
    rank();
  }
  if (ranking.empty()) return result;

  const Trial& standard = result.trials.front();
  const Trial& best = *ranking.front();
  const double needed_gain = std::max(least_gain, (best.timing.noise + standard.timing.noise) / 4);
  const bool standard_holds =
      standard.fault.empty() && standard.timing.median <= best.timing.median * (1 + needed_gain);
  result.winner = standard_holds ? standard.candidate : best.candidate;
  return result;
}

Trial try_candidate(Execution& execution, Job& job, int buffer_sets, const std::string& candidate,
                    const Budget& budget) {
  Trial trial{.candidate = candidate};
  try {
    execution.retune(candidate);
    execution.run();
    const CheckResult checked = job.check(execution.outcome()).result();
    trial.wrong = checked.status == CaseStatus::failed;
    if (trial.wrong) trial.fault = checked.report;
    if (!trial.wrong) trial.timing = sample({[&] { return execution.run(); }, buffer_sets}, budget);
  } catch (const Error& error) {
    // A driver may refuse one candidate, for its registers or its group size, and take the next.
    trial.fault = error.what();
    trial.wrong = error.code() == ExitCode::mismatch;
  }
  return trial;
}

}  // namespace tensorop
