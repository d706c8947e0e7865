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

std::string decibels(const Closeness& closeness) {
  return closeness.noise == 0 ? "exact" : fmt::format("{:.1f} dB", closeness.snr_db());
}

std::string cosine_text(const Closeness& closeness) {
  return std::isnan(closeness.cosine()) ? "-" : fmt::format("{:.6f}", closeness.cosine());
}

std::string snr_verdict(const Closeness& closeness, double min_snr) {
  return fmt::format("the SNR is {:.2f} dB, and at least {} dB is wanted", closeness.snr_db(), min_snr);
}

std::string pair_text(const ComparedPair& pair) {
  std::string text = comparison_text(pair.comparison);
  if (!pair.closeness) return text;
  if (pair.min_snr) text = snr_verdict(*pair.closeness, *pair.min_snr) + "\n  " + text;
  if (pair.closeness->noise == 0) return text;
  return fmt::format("{}\n  {:<18} {}, {}", text, "cosine, SNR", cosine_text(*pair.closeness),
                     decibels(*pair.closeness));
}

std::vector<std::string> member_row(const Console& console, const ComparedPair& pair) {
  const Comparison& comparison = pair.comparison;
  std::vector<std::string> row{match_word(console, pair.match()), printable(pair.name, 200),
                               describe(comparison.actual)};
  if (!comparison.comparable()) row.back() += " against " + describe(comparison.expected);
  if (!pair.closeness) return row;
  row.insert(row.end(), {comparison.comparable() ? std::to_string(comparison.mismatches) : "-",
                         fmt::format("{:.3g}", pair.closeness->max_abs_error), cosine_text(*pair.closeness),
                         decibels(*pair.closeness)});
  return row;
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

void print_compared(const Console& console, const ComparedArchives& archives, bool quiet) {
  const ComparedPair* const first = archives.first_mismatch();
  TextTable table("lllrrrr");
  if (quiet ? first != nullptr : !archives.members.empty())
    table.add({"", "member", "tensor", "differ", "max error", "cosine", "SNR"});
  for (const ComparedPair& pair : archives.members) {
    if (!quiet || !pair.match()) table.add(member_row(console, pair));
  }
  console.write(table.text());
  for (const std::string& name : archives.only_in_actual)
    console.line("only in actual: " + printable(name, 200));
  for (const std::string& name : archives.only_in_expected)
    console.line("only in expected: " + printable(name, 200));
  for (const std::string& name : archives.unreadable) console.line("cannot be read: " + printable(name, 200));
  if (first != nullptr)
    console.line(fmt::format("first mismatch, {}: {}", printable(first->name, 200), pair_text(*first)));

  std::string summary =
      archives.unreadable.empty() ? "no member is on both sides" : "no member could be compared";
  if (!archives.members.empty()) {
    summary = fmt::format("{} of {} members agree",
                          std::ranges::count(archives.members, true, &ComparedPair::match),
                          archives.members.size());
    if (const std::size_t lone = archives.only_in_actual.size() + archives.only_in_expected.size(); lone > 0)
      summary +=
          fmt::format("; {} on one side only{}", lone, archives.common_only ? "" : ", which --common allows");
  }
  console.line(match_word(console, archives.match(), ": ") + summary);
}

}  // namespace tensorop
