// bench's report of a model or a chain, for people.

#include <algorithm>

#include "report/bench_cells.hpp"
#include "report/bench_report.hpp"
#include "report/node_report.hpp"
#include "report/report.hpp"
#include "report/table.hpp"

namespace tensorop {
namespace {

/// In a longer table, the rows below this share on every device are folded into one.
constexpr std::size_t most_unfolded_rows = 20;
constexpr double small_share = 0.01;

std::string percent_cell(double share) {
  return fmt::format("{:.1f}%", 100 * share);
}

const Profile::Row* row_of(const Profile& profile, const BenchCase* subject) {
  const auto found = std::ranges::find(profile.rows, subject, &Profile::Row::subject);
  return found == profile.rows.end() ? nullptr : &*found;
}

bool needs_a_row(const Profile& profile, const Profile::Row* row) {
  if (row == nullptr) return false;
  const Measurement& one = *row->measurement;
  return profile.share(row->seconds) >= small_share || !one.passed() || one.inconclusive ||
         (one.baseline && one.baseline->verdict == Verdict::slower);
}

/// Which of a measurement's cells there is room for.
struct LayerColumns {
  bool with_baseline = false;
  bool with_rates = false;
  bool with_kernel = false;

  [[nodiscard]] Cells chosen(std::string share, Cells cells) const {
    cells.resize(with_baseline ? 6 : 5);
    if (!with_kernel) cells.pop_back();
    if (!with_rates) cells.erase(cells.begin() + 1, cells.begin() + 3);
    cells.insert(cells.begin(), std::move(share));
    return cells;
  }
};

std::string layers_table(const Console& console, std::span<const Profile> profiles) {
  const auto has_baseline = [](const Profile::Row& row) { return row.measurement->baseline.has_value(); };
  const bool is_alone = profiles.size() == 1;
  const LayerColumns columns{
      std::ranges::any_of(profiles,
                          [&](const Profile& one) { return std::ranges::any_of(one.rows, has_baseline); }),
      is_alone && console.room() >= 120, is_alone && console.room() >= 90};
  Cells headings{"nodes", "first node", "problem"};
  std::string alignment = "rse";
  for (const Profile& profile : profiles) {
    Cells own{"time", "noise", "rate", "of limit", "kernel"};
    if (columns.with_baseline) own.insert(own.end() - 1, "baseline");
    for (const std::string& heading : columns.chosen(is_alone ? "share" : profile.device.info.id, own)) {
      headings.push_back(heading);
      alignment += heading == "kernel" ? 'e' : heading == "baseline" ? 'l' : 'r';
    }
  }
  TextTable table(alignment);
  table.add(bold_cells(console, headings));
  std::vector<double> folded_seconds(profiles.size());
  std::int64_t folded = 0;
  std::int64_t folded_nodes = 0;
  for (const Profile::Row& first : profiles.front().rows) {
    const BenchCase* subject = first.subject;
    const bool is_shown =
        &first < profiles.front().rows.data() + std::min(profiles.front().rows.size(), most_unfolded_rows) ||
        std::ranges::any_of(profiles,
                            [&](const Profile& one) { return needs_a_row(one, row_of(one, subject)); });
    const Operation& operation = subject->request.operation;
    Cells cells{std::to_string(subject->count), name_ending(node_label(subject->name, subject->module), 36),
                printable(operation.name + " " + shapes_text(operation), 44)};
    for (const Profile& profile : profiles) {
      const Profile::Row* row = row_of(profile, subject);
      if (row != nullptr && !is_shown) folded_seconds[&profile - profiles.data()] += row->seconds;
      const bool is_timed = row != nullptr && row->measurement->passed();
      std::ranges::move(
          columns.chosen(is_timed ? percent_cell(profile.share(row->seconds)) : "",
                         row != nullptr ? measurement_cells(console, *row->measurement, columns.with_baseline)
                                        : Cells()),
          std::back_inserter(cells));
    }
    if (is_shown) table.add(cells);
    folded += is_shown ? 0 : 1;
    folded_nodes += is_shown ? 0 : subject->count;
  }
  Cells rest{std::to_string(folded_nodes), "", counted(folded, "other")};
  for (std::size_t i = 0; i < profiles.size(); ++i)
    std::ranges::move(columns.chosen(percent_cell(profiles[i].share(folded_seconds[i])), {}),
                      std::back_inserter(rest));
  if (folded > 0) table.add(rest);
  return table.text_for(console);
}

std::string operators_table(const Console& console, std::span<const Profile> profiles) {
  constexpr std::size_t most_rows = 12;
  std::vector<Profile::Operator> all = operators_of(profiles);
  const std::size_t shown = all.size() > most_rows ? most_rows - 1 : all.size();
  TextTable table("re" + std::string(3 * profiles.size(), 'r'));
  Cells headings{"nodes", "operator"};
  for (const Profile& profile : profiles)
    headings.insert(headings.end(),
                    {profiles.size() == 1 ? "share" : profile.device.info.id, "time", "of limit"});
  table.add(bold_cells(console, headings));
  const auto add_row = [&](const std::string& name, std::span<const Profile::Operator> members) {
    std::int64_t count = 0;
    for (const Profile::Operator& op : members) count += op.count;
    Cells cells{std::to_string(count), name};
    for (const Profile& profile : profiles) {
      Profile::Operator sum;
      for (const Profile::Operator& op : profile.operators) {
        if (std::ranges::count(members, op.name, &Profile::Operator::name) == 0) continue;
        sum.seconds += op.seconds;
        sum.seconds_at_limit += op.seconds_at_limit;
      }
      cells.insert(
          cells.end(),
          {percent_cell(profile.share(sum.seconds)), format_seconds(sum.seconds),
           sum.seconds_at_limit > 0 ? fmt::format("{:.0f}%", 100 * sum.seconds_at_limit / sum.seconds) : ""});
    }
    table.add(cells);
  };
  for (const Profile::Operator& op : std::span(all).first(shown)) add_row(op.name, {&op, 1});
  if (shown < all.size())
    add_row(counted(static_cast<std::int64_t>(all.size() - shown), "other"), std::span(all).subspan(shown));
  return table.text_for(console);
}

std::string latency_text(const Console& console, const Latency& latency) {
  return fmt::format(
      "{} for a whole pass of {} {}{}, by the {}'s timer; {} by the wall clock, after {} to prepare\n",
      console.styled(Style::bold, format_seconds(latency.timing.median)), latency.launches,
      latency.launches == 1 ? "launch" : "launches",
      latency.segments > 1 ? " in " + counted(latency.segments, "segment") : "",
      name_of(latency.timing.timer), format_seconds(latency.wall), format_seconds(latency.prepare));
}

std::string profile_summary(const Console& console, const Profile& profile, std::size_t host_nodes) {
  std::vector<const Measurement*> passed;
  for (const Profile::Row& row : profile.rows) {
    if (row.measurement->passed()) passed.push_back(row.measurement);
  }
  std::string text = device_line(profile.device, passed);
  if (profile.latency) text += latency_text(console, *profile.latency);
  text += fmt::format("{} in kernels, from {}", console.styled(Style::bold, format_seconds(profile.seconds)),
                      counted(std::ssize(passed), "distinct problem"));
  if (host_nodes > 0)
    text += fmt::format("; {} on the host", counted(static_cast<std::int64_t>(host_nodes), "node"));
  if (profile.untimed > 0)
    text += fmt::format("; {} failed or unsupported, and left out", counted(profile.untimed, "node"));
  return text + "\n\n";
}

}  // namespace

std::string profile_table(const Console& console, std::span<const Profile> profiles, std::size_t host_nodes) {
  if (profiles.empty()) return "";
  std::string text;
  for (const Profile& profile : profiles) text += profile_summary(console, profile, host_nodes);
  return text + layers_table(console, profiles) + "\n" + operators_table(console, profiles);
}

}  // namespace tensorop
