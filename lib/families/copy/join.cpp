#include <algorithm>

#include "families/copy/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"
#include "plan/plan.hpp"

namespace tensorop {
namespace {

struct CopyJoin : LaunchSettings {
  KERNEL_SETTINGS("copy_join")
};

// Each input costs every piece a comparison.
constexpr int max_joined = 6;
// From here on a paste's rows are mostly whole vectors, however they are aligned.
constexpr std::int64_t long_row_bytes = 256;

// Rows move in the widest pieces that divide them all.
int piece_bytes(const JoinProblem& problem) {
  std::int64_t period = 0;
  for (const std::int64_t width : problem.widths) period = std::gcd(period, width * problem.element_bytes);
  return widest_lanes(1, period);
}

}  // namespace

std::vector<PasteProblem> JoinProblem::pastes() const {
  const std::int64_t total = std::accumulate(widths.begin(), widths.end(), std::int64_t{0});
  std::vector<PasteProblem> result;
  std::int64_t start = 0;
  for (const std::int64_t width : widths) {
    result.push_back({element_bytes, {rows, width}, {rows, total}, {0, std::exchange(start, start + width)}});
  }
  return result;
}

std::vector<Choice> choices(const JoinProblem& problem, const Features& features) {
  const Choice pastes = choices(problem.pastes().front(), features).front();
  if (std::ssize(problem.widths) > std::min(max_joined, features.max_buffers - 1)) return {pastes};
  const CopyJoin join{groups_of(256, features)};
  std::vector<Choice> result{join};
  add_launch_variations(result, join, features);
  const bool long_rows = std::ranges::min(problem.widths) * problem.element_bytes >= long_row_bytes;
  const bool pastes_win = features.serial_items || (long_rows && piece_bytes(problem) < 4);
  result.insert(pastes_win ? result.begin() : result.end(), pastes);
  return result;
}

void emit(const JoinProblem& problem, const Choice& choice, Destination& to) {
  const std::vector<PasteProblem> pastes = problem.pastes();
  if (!choice.is<CopyJoin>()) {
    for (std::size_t i = 0; i < pastes.size(); ++i) emit_part(pastes[i], to.reads[i], to.writes[0], to);
    return;
  }
  const int piece = piece_bytes(problem);
  const int lanes = std::min(16 / piece, 4);
  Shape starts;
  for (const PasteProblem& paste : pastes) starts.push_back(paste.offset[1] * problem.element_bytes / piece);
  starts.push_back(pastes[0].target[1] * problem.element_bytes / piece);

  LaunchBuilder launch(choice.as<CopyJoin>());
  launch.writes_chunks("output", to.writes[0], piece, lanes);
  launch.reads_numbered(to.reads, Shape(pastes.size(), piece));
  launch.argument("pieces", problem.rows * starts.back());
  launch.divisor("row_pieces", starts.back());
  launch.arguments("start", starts);
  to.plan.launches.push_back(launch.for_items(divide_up(problem.rows * starts.back(), lanes)));
}

}  // namespace tensorop
