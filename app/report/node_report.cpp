#include "report/node_report.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <map>

#include "report/table.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

constexpr std::size_t most_listed_nodes = 15;

std::string first_line(const std::string& message) {
  return message.substr(0, message.find('\n'));
}

std::string first_failure_text(const Console& console, const CaseResult& result, std::size_t place,
                               std::size_t total) {
  std::string text = fmt::format(
      "{} {} node '{}' ({}), number {} of {}\n  {}\n", console.styled(Style::bad, "FAIL"), result.device.id,
      printable(result.name, 200), printable(result.op), place + 1, total, hang(result.message, 2));
  for (const std::string& input : result.fed_by)
    text += fmt::format("  {:<10} {}\n", &input == &result.fed_by.front() ? "fed by" : "", input);
  if (!result.kernels.empty() && result.device.api != Api::ref)
    text += fmt::format("  {:<10} {}\n", "kernels", fmt::join(result.kernels, ", "));
  if (!result.reproduce.empty())
    text += "  reproduce: " + printable(result.reproduce, result.reproduce.size() * 4) + "\n";
  if (!result.saved.empty()) text += "  saved: " + printable(result.saved.string(), PATH_MAX) + "\n";
  return text;
}

std::string later_failures_text(std::span<const CaseResult* const> failures) {
  TextTable table("llr");
  for (const CaseResult* result : failures.first(std::min(failures.size(), most_listed_nodes))) {
    std::string summary = first_line(result->message);
    if (const std::size_t name_end = summary.find("': ");
        summary.starts_with("output '") && name_end != std::string::npos)
      summary = summary.substr(name_end + 3, summary.find("; tolerance") - name_end - 3);
    table.add({name_ending(result->name, 60), printable(result->op),
               result->closeness ? snr_text(*result->closeness) : "", summary});
  }
  if (failures.size() > most_listed_nodes)
    table.add({fmt::format("and {} more, which --json lists", failures.size() - most_listed_nodes)});
  return fmt::format("\n{} failed later:\n{}", counted(std::ssize(failures), "node"), table.text(2));
}

/// The nodes that are unsupported or inconclusive, a line for each reason.
std::string reasons_text(const Console& console, std::span<const CaseResult> results, CaseStatus status) {
  std::vector<std::pair<const CaseResult*, int>> groups;
  std::map<std::string, std::size_t> places;
  for (const CaseResult& result : results) {
    if (result.status != status || (status == CaseStatus::inconclusive && result.checked_later)) continue;
    const auto [place, is_new] = places.try_emplace(result.message, groups.size());
    if (is_new) groups.emplace_back(&result, 0);
    ++groups[place->second].second;
  }
  std::string text;
  for (const auto& [first, count] : std::span(groups).first(std::min(groups.size(), most_listed_nodes))) {
    text += fmt::format(
        "{} {} node '{}'{}: {}\n",
        console.styled(Style::warning, status == CaseStatus::unsupported ? "UNSUPPORTED" : "INCONCLUSIVE"),
        first->device.id, printable(first->name, 200),
        count > 1 ? fmt::format(" and {} more", count - 1) : "", first_line(first->message));
  }
  if (groups.size() > most_listed_nodes) text += "and others, which --json lists\n";
  return text;
}

struct OperatorTotals {
  std::string op;
  std::int64_t nodes = 0;
  std::int64_t failed = 0;
  std::int64_t unsupported = 0;
  std::int64_t inconclusive = 0;
  std::int64_t on_host = 0;
  const CaseResult* furthest = nullptr;

  void add(const CaseResult& result) {
    ++nodes;
    failed += result.status == CaseStatus::failed ? 1 : 0;
    unsupported += result.status == CaseStatus::unsupported ? 1 : 0;
    inconclusive += result.status == CaseStatus::inconclusive ? 1 : 0;
    on_host += result.on_host ? 1 : 0;
    if (result.closeness &&
        (furthest == nullptr || result.closeness->snr_db() < furthest->closeness->snr_db()))
      furthest = &result;
  }
};

}  // namespace

std::string snr_text(const Closeness& closeness) {
  return closeness.noise == 0 ? "exact" : fmt::format("{:.1f} dB", closeness.snr_db());
}

std::string node_faults_text(const Console& console, std::span<const CaseResult> results) {
  std::vector<const CaseResult*> failures;
  for (const CaseResult& result : results) {
    if (result.status == CaseStatus::failed) failures.push_back(&result);
  }
  std::string text;
  if (!failures.empty())
    text = first_failure_text(console, *failures[0], failures[0] - results.data(), results.size());
  if (failures.size() > 1) text += later_failures_text(std::span(failures).subspan(1));
  const std::string others = reasons_text(console, results, CaseStatus::unsupported) +
                             reasons_text(console, results, CaseStatus::inconclusive);
  return text + (text.empty() || others.empty() ? "" : "\n") + others;
}

std::string operator_totals_text(const Console& console, std::span<const CaseResult> results) {
  std::map<std::string, OperatorTotals> by_name;
  for (const CaseResult& result : results)
    by_name.try_emplace(result.op, OperatorTotals{result.op}).first->second.add(result);
  std::vector<OperatorTotals> totals;
  for (const auto& [op, one] : by_name) totals.push_back(one);
  std::ranges::stable_sort(totals, std::greater(), [](const OperatorTotals& one) {
    return std::tuple(one.failed, one.unsupported, one.nodes - one.on_host, one.nodes);
  });
  const auto any = [&](std::int64_t OperatorTotals::*count) {
    return std::ranges::any_of(totals, [&](const OperatorTotals& one) { return one.*count > 0; });
  };
  struct Column {
    std::string heading;
    std::int64_t OperatorTotals::*count;
    Style style;
  };
  std::vector<Column> columns{{"nodes", &OperatorTotals::nodes, Style::plain},
                              {"failed", &OperatorTotals::failed, Style::bad},
                              {"unsupported", &OperatorTotals::unsupported, Style::warning},
                              {"inconclusive", &OperatorTotals::inconclusive, Style::warning},
                              {"host", &OperatorTotals::on_host, Style::plain}};
  std::erase_if(columns, [&](const Column& column) { return !any(column.count); });

  TextTable table("l" + std::string(columns.size() + 1, 'r'));
  std::vector<std::string> headings{"operator"};
  for (const Column& column : columns) headings.push_back(column.heading);
  headings.insert(headings.end(), {"least SNR", "in"});
  for (std::string& heading : headings) heading = console.styled(Style::bold, heading);
  table.add(headings);
  for (const OperatorTotals& one : totals) {
    std::vector<std::string> row{printable(one.op)};
    for (const Column& column : columns)
      row.push_back(one.*column.count == 0 ? ""
                                           : console.styled(column.style, std::to_string(one.*column.count)));
    if (one.furthest != nullptr) row.push_back(snr_text(*one.furthest->closeness));
    if (one.furthest != nullptr && one.furthest->closeness->noise != 0)
      row.push_back(name_ending(one.furthest->name, 60));
    table.add(row);
  }
  return table.text();
}

}  // namespace tensorop
