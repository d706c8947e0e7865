#include "report/operator_totals.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "report/node_report.hpp"
#include "report/table.hpp"

namespace tensorop {
namespace {

bool is_further(const CaseResult* result, const CaseResult* other) {
  return result != nullptr && result->closeness &&
         (other == nullptr || result->closeness->snr_db() < other->closeness->snr_db());
}

struct OperatorTotals {
  struct OnDevice {
    std::map<CaseStatus, std::int64_t> counts;
    const CaseResult* furthest = nullptr;
  };

  std::string op;
  std::int64_t nodes = 0;
  std::int64_t on_host = 0;
  std::vector<OnDevice> devices;

  void add(const CaseResult& result, std::size_t device) {
    devices.resize(std::max(devices.size(), device + 1));
    nodes += device == 0 ? 1 : 0;
    on_host += device == 0 && result.on_host ? 1 : 0;
    ++devices[device].counts[result.status];
    if (is_further(&result, devices[device].furthest)) devices[device].furthest = &result;
  }

  [[nodiscard]] std::int64_t count(CaseStatus status, std::size_t device) const {
    return device < devices.size() && devices[device].counts.contains(status)
               ? devices[device].counts.at(status)
               : 0;
  }

  [[nodiscard]] std::int64_t count(CaseStatus status) const {
    std::int64_t sum = 0;
    for (std::size_t device = 0; device < devices.size(); ++device) sum += count(status, device);
    return sum;
  }
};

using ResultsByDevice = std::vector<std::span<const CaseResult>>;

/// Those with faults first, and then the commonest on a device.
std::vector<OperatorTotals> totals_of(const ResultsByDevice& devices,
                                      const std::function<std::string(const CaseResult&)>& row_of) {
  std::map<std::string, OperatorTotals> by_name;
  for (std::size_t device = 0; device < devices.size(); ++device) {
    for (const CaseResult& result : devices[device])
      by_name.try_emplace(row_of(result), OperatorTotals{row_of(result)}).first->second.add(result, device);
  }
  std::vector<OperatorTotals> totals;
  for (const auto& [op, one] : by_name) totals.push_back(one);
  std::ranges::stable_sort(totals, std::greater(), [](const OperatorTotals& one) {
    return std::tuple(!one.op.empty(), one.count(CaseStatus::failed), one.count(CaseStatus::unsupported),
                      one.nodes - one.on_host, one.nodes);
  });
  return totals;
}

std::vector<OperatorTotals> folded_totals(const ResultsByDevice& devices) {
  constexpr std::size_t most_rows = 20;
  std::vector<OperatorTotals> totals = totals_of(devices, &CaseResult::op);
  if (totals.size() <= most_rows) return totals;
  std::set<std::string> rare;
  for (const OperatorTotals& one : std::span(totals).subspan(most_rows - 1)) {
    if (one.count(CaseStatus::failed) + one.count(CaseStatus::unsupported) == 0) rare.insert(one.op);
  }
  totals =
      totals_of(devices, [&](const CaseResult& result) { return rare.contains(result.op) ? "" : result.op; });
  if (!rare.empty()) totals.back().op = counted(std::ssize(rare), "other");
  return totals;
}

}  // namespace

std::string operator_totals_text(const Console& console, std::span<const CaseResult> results) {
  const ResultsByDevice devices = by_device(results);
  const std::vector<OperatorTotals> totals = folded_totals(devices);
  const bool any_on_host = std::ranges::any_of(results, &CaseResult::on_host);
  std::vector<std::vector<std::string>> rows(totals.size() + 1);
  const auto add_column = [&](const std::string& heading, const auto& cell_of) {
    rows.front().push_back(console.styled(Style::bold, heading));
    for (std::size_t i = 0; i < totals.size(); ++i) rows[i + 1].push_back(cell_of(totals[i]));
  };
  const auto count_cell = [&](std::int64_t count, Style style) {
    return count == 0 ? "" : console.styled(style, std::to_string(count));
  };
  add_column("operator", [](const OperatorTotals& one) { return printable(one.op); });
  add_column("nodes", [&](const OperatorTotals& one) { return count_cell(one.nodes, Style::plain); });
  if (any_on_host)
    add_column("host", [&](const OperatorTotals& one) { return count_cell(one.on_host, Style::plain); });
  for (std::size_t device = 0; device < devices.size(); ++device) {
    const std::string id = devices.size() > 1 ? devices[device].front().device.id + " " : "";
    for (const CaseStatus status : {CaseStatus::failed, CaseStatus::unsupported, CaseStatus::inconclusive}) {
      if (std::ranges::count(devices[device], status, &CaseResult::status) == 0) continue;
      add_column(id + std::string(name_of(status)), [&](const OperatorTotals& one) {
        return count_cell(one.count(status, device),
                          status == CaseStatus::failed ? Style::bad : Style::warning);
      });
    }
    add_column(id.empty() ? "least SNR" : id + "SNR", [&](const OperatorTotals& one) {
      const CaseResult* furthest = device < one.devices.size() ? one.devices[device].furthest : nullptr;
      return furthest != nullptr ? snr_text(furthest->closeness.value()) : "";
    });
  }
  add_column(devices.size() > 1 ? "least in" : "in", [](const OperatorTotals& one) {
    const CaseResult* furthest = nullptr;
    for (const OperatorTotals::OnDevice& device : one.devices)
      furthest = is_further(device.furthest, furthest) ? device.furthest : furthest;
    return furthest != nullptr && furthest->closeness.value().noise != 0
               ? node_label(furthest->name, furthest->module)
               : "";
  });
  TextTable table("e" + std::string(rows.front().size() - 2, 'r') + "s");
  for (const std::vector<std::string>& row : rows) table.add(row);
  return table.text_for(console);
}

}  // namespace tensorop
