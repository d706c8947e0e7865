#include "report/node_report.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "report/report.hpp"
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
  std::string text =
      fmt::format("{} {} node '{}' ({}{}), number {} of {}\n  {}\n", console.styled(Style::bad, "FAIL"),
                  result.device.id, printable(result.name, 200), printable(result.op),
                  result.module.empty() ? "" : ", in " + printable(result.module, 200), place + 1, total,
                  hang(result.message, 2));
  for (const std::string& input : result.fed_by)
    text += fmt::format("  {:<10} {}\n", &input == &result.fed_by.front() ? "fed by" : "", input);
  if (!result.kernels.empty() && result.device.api != Api::ref)
    text += fmt::format("  {:<10} {}\n", "kernels", fmt::join(result.kernels, ", "));
  if (!result.reproduce.empty())
    text += "  reproduce: " + printable(result.reproduce, result.reproduce.size() * 4) + "\n";
  if (!result.saved.empty()) text += "  saved: " + printable(result.saved.string(), PATH_MAX) + "\n";
  if (!result.saved_model.empty())
    text += "  saved: " + printable(result.saved_model.string(), PATH_MAX) + "\n";
  return text;
}

std::string later_failures_text(const Console& console, std::span<const CaseResult* const> failures) {
  TextTable table("slre");
  for (const CaseResult* result : failures.first(std::min(failures.size(), most_listed_nodes))) {
    std::string summary = first_line(result->message);
    if (const std::size_t name_end = summary.find("': ");
        summary.starts_with("output '") && name_end != std::string::npos)
      summary = summary.substr(name_end + 3, summary.find("; tolerance") - name_end - 3);
    table.add({node_label(result->name, result->module), printable(result->op),
               result->closeness ? snr_text(*result->closeness) : "", summary});
  }
  if (failures.size() > most_listed_nodes) table.add({left_to_json(failures.size() - most_listed_nodes)});
  return fmt::format("\n{} failed later:\n{}", counted(std::ssize(failures), "node"),
                     table.text_for(console, 2));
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

}  // namespace

std::string node_faults_text(const Console& console, std::span<const CaseResult> results) {
  std::vector<const CaseResult*> failures;
  for (const CaseResult& result : results) {
    if (result.status == CaseStatus::failed) failures.push_back(&result);
  }
  std::string text;
  if (!failures.empty())
    text = first_failure_text(console, *failures[0], failures[0] - results.data(), results.size());
  if (failures.size() > 1) text += later_failures_text(console, std::span(failures).subspan(1));
  const std::string others = reasons_text(console, results, CaseStatus::unsupported) +
                             reasons_text(console, results, CaseStatus::inconclusive);
  return text + (text.empty() || others.empty() ? "" : "\n") + others;
}

std::string node_label(const std::string& name, const std::string& module) {
  return name_ending(module.empty() ? name : module, 70);
}

std::vector<std::span<const CaseResult>> by_device(std::span<const CaseResult> results) {
  std::vector<std::span<const CaseResult>> each;
  while (!results.empty()) {
    const auto is_other = [&](const CaseResult& one) { return one.device.id != results.front().device.id; };
    results =
        results.subspan(each.emplace_back(results.begin(), std::ranges::find_if(results, is_other)).size());
  }
  return each;
}

std::vector<SnrSeries> snr_by_device(std::span<const CaseResult> results) {
  std::vector<SnrSeries> series;
  for (const std::span<const CaseResult> own : by_device(results)) {
    series.push_back({"each node on " + own.front().device.id, {}, false});
    for (const CaseResult& result : own) {
      if (!result.closeness) continue;
      series.back().points.push_back(
          {fmt::format("{} ({})", node_label(result.name, result.module), result.op),
           result.closeness->snr_db(), result.status == CaseStatus::failed});
    }
  }
  return series;
}

Json members_json(const MemberRecord& record) {
  Json matched = Json::object();
  for (const auto& [member, value] : record.matched) matched[member] = value;
  return {{"path", record.path},
          {"matched", matched},
          {"unmatched", record.unmatched},
          {"in_subgraphs", record.in_subgraphs},
          {"transposed", record.transposed},
          {"converted", record.converted},
          {"judged_in", record.judged_in ? Json(name_of(*record.judged_in)) : Json()}};
}

}  // namespace tensorop
