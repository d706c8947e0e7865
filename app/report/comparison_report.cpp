#include "report/comparison_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "harness/compare/compare_report.hpp"
#include "report/table.hpp"

namespace tensorop {
namespace {

std::string match_word(const Console& console, bool match, std::string_view after = "") {
  return console.styled(match ? Style::good : Style::bad,
                        fmt::format("{}{}", match ? "ok" : "MISMATCH", after));
}

std::string cosine_text(const Closeness& closeness) {
  return std::isnan(closeness.cosine()) ? "-" : fmt::format("{:.6f}", closeness.cosine());
}

std::string pair_text(const ComparedPair& pair) {
  std::string text = comparison_text(pair.comparison);
  if (!pair.closeness) return text;
  if (pair.min_snr) text = snr_verdict(*pair.closeness, *pair.min_snr) + "\n  " + text;
  if (pair.closeness->noise == 0) return text;
  return fmt::format("{}\n  {:<18} {}, {}", text, "cosine, SNR", cosine_text(*pair.closeness),
                     snr_text(*pair.closeness));
}

std::vector<std::string> member_row(const Console& console, const ComparedPair& pair) {
  const Comparison& comparison = pair.comparison;
  std::vector<std::string> row{match_word(console, pair.match()), printable(pair.name, 200),
                               describe(comparison.actual)};
  if (!comparison.comparable()) row.back() += " against " + describe(comparison.expected);
  if (!pair.closeness) return row;
  row.insert(row.end(), {comparison.comparable() ? std::to_string(comparison.mismatches) : "-",
                         fmt::format("{:.3g}", pair.closeness->max_abs_error), cosine_text(*pair.closeness),
                         snr_text(*pair.closeness)});
  return row;
}

std::string archives_summary(const ComparedArchives& archives) {
  if (archives.members.empty())
    return archives.unreadable.empty() ? "no member is on both sides" : "no member could be compared";
  std::string summary =
      fmt::format("{} of {} members agree", std::ranges::count(archives.members, true, &ComparedPair::match),
                  archives.members.size());
  if (const std::size_t lone = archives.only_in_actual.size() + archives.only_in_expected.size(); lone > 0)
    summary +=
        fmt::format("; {} on one side only{}", lone, archives.common_only ? "" : ", which --common allows");
  return summary;
}

void print_names(const Console& console, std::string_view label, const std::vector<std::string>& names) {
  constexpr std::size_t most = 5;
  for (const std::string& name : std::span(names).first(std::min(names.size(), most)))
    console.line(fmt::format("{}: {}", label, printable(name, 200)));
  if (names.size() > most) console.line("  " + left_to_json(names.size() - most));
}

/// Of many members it has the first mismatches, the furthest of those that agree, and the last, which in a
/// dump is mostly the model's output.
std::string members_table(const Console& console, const ComparedArchives& archives, bool quiet) {
  constexpr std::size_t most_rows = 20;
  constexpr std::size_t most_mismatches = 10;
  const std::vector<ComparedPair>& members = archives.members;
  const auto furthest = std::ranges::min_element(members, {}, [](const ComparedPair& pair) {
    return pair.match() && pair.closeness ? pair.closeness->snr_db() : HUGE_VAL;
  });
  TextTable table("lslrrrr");
  table.add(bold_cells(console, {"", "member", "tensor", "differ", "max error", "cosine", "SNR"}));
  std::size_t mismatches = 0;
  std::size_t listed = 0;
  for (const ComparedPair& pair : members) {
    const bool is_telling = &pair == &members.back() ||
                            (&pair == &*furthest && pair.closeness && pair.closeness->noise != 0) ||
                            (!pair.match() && ++mismatches <= most_mismatches);
    if ((quiet && pair.match()) || (members.size() > most_rows && !is_telling)) continue;
    table.add(member_row(console, pair));
    ++listed;
  }
  if (members.size() > most_rows) table.add({"", left_to_json(members.size() - listed)});
  return listed > 0 ? table.text_for(console) : "";
}

}  // namespace

const ComparedPair* ComparedArchives::first_mismatch() const {
  const auto found = std::ranges::find(members, false, &ComparedPair::match);
  return found == members.end() ? nullptr : &*found;
}

bool ComparedArchives::match() const {
  return !members.empty() && unreadable.empty() && first_mismatch() == nullptr &&
         (common_only || (only_in_actual.empty() && only_in_expected.empty()));
}

Json compared_json(const ComparedPair& pair) {
  Json json = comparison_json(pair.comparison);
  const std::optional<Closeness>& closeness = pair.closeness;
  json["match"] = pair.match();
  json["cosine"] = closeness && !std::isnan(closeness->cosine()) ? Json(closeness->cosine()) : Json();
  json["snr_db"] = closeness ? real_json(closeness->snr_db()) : Json();
  if (pair.min_snr) json["min_snr_db"] = *pair.min_snr;
  if (pair.min_snr && closeness) json["message"] = snr_verdict(*closeness, *pair.min_snr);
  return json;
}

Json compared_json(const ComparedArchives& archives) {
  Json members = Json::array();
  for (const ComparedPair& pair : archives.members) {
    members.push_back(Json::object({{"name", pair.name}}));
    members.back().update(compared_json(pair));
  }
  const ComparedPair* const first = archives.first_mismatch();
  return {{"match", archives.match()},
          {"first_mismatch", first != nullptr ? Json(first->name) : Json()},
          {"only_in_actual", archives.only_in_actual},
          {"only_in_expected", archives.only_in_expected},
          {"unreadable", archives.unreadable},
          {"members", members}};
}

void print_compared(const Console& console, const ComparedPair& pair) {
  console.line(match_word(console, pair.match(), ": ") + pair_text(pair));
}

SnrSeries snr_of(const ComparedArchives& archives) {
  const ComparedPair* const first = archives.first_mismatch();
  SnrSeries series{"SNR of the members"};
  for (const ComparedPair& pair : archives.members)
    series.points.push_back(
        {pair.name, pair.closeness ? pair.closeness->snr_db() : -HUGE_VAL, &pair == first});
  return series;
}

void print_compared(const Console& console, const ComparedArchives& archives, bool quiet) {
  console.line(match_word(console, archives.match(), ": ") + archives_summary(archives));
  if (const ComparedPair* first = archives.first_mismatch())
    console.line(fmt::format("first mismatch, {}: {}", printable(first->name, 200), pair_text(*first)));
  print_names(console, "only in actual", archives.only_in_actual);
  print_names(console, "only in expected", archives.only_in_expected);
  print_names(console, "cannot be read", archives.unreadable);
  if (const std::string table = members_table(console, archives, quiet); !table.empty())
    console.write("\n" + table);
  if (const std::string bars = snr_bars(console, snr_of(archives)); !quiet && !bars.empty())
    console.write("\n" + bars);
}

}  // namespace tensorop
