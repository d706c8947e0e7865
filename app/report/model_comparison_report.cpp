#include "report/model_comparison_report.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "report/node_report.hpp"
#include "report/report.hpp"
#include "report/table.hpp"

namespace tensorop {
namespace {

using SharedValue = ModelComparison::SharedValue;

constexpr std::size_t most_losses = 10;

/// The worst first.
std::vector<const SharedValue*> largest_losses(const ModelComparison& comparison) {
  std::vector<const SharedValue*> lossy;
  for (const SharedValue& value : comparison.values) {
    if (value.alone && value.alone->noise != 0) lossy.push_back(&value);
  }
  std::ranges::stable_sort(lossy, {}, [](const SharedValue* value) { return value->alone.value().snr_db(); });
  lossy.resize(std::min(lossy.size(), most_losses));
  return lossy;
}

const SharedValue* first_below(const JudgedModels& judged) {
  const std::vector<SharedValue>& values = judged.comparison.values;
  const auto found = std::ranges::find_if(
      values, [&](const SharedValue& value) { return value.whole.snr_db() < judged.min_snr; });
  return found == values.end() ? nullptr : &*found;
}

Json shared_value_json(const SharedValue& value) {
  return {{"name", value.name},
          {"node", value.node->name},
          {"module", value.node->module.empty() ? Json() : Json(value.node->module)},
          {"op", value.node->full_type()},
          {"snr_db", real_json(value.whole.snr_db())},
          {"alone_snr_db", value.alone ? real_json(value.alone->snr_db()) : Json()}};
}

std::string losses_table(const Console& console, const std::vector<const SharedValue*>& losses) {
  TextTable table("rrls");
  table.add(bold_cells(console, {"alone", "whole run", "operator", "node"}));
  for (const SharedValue* value : losses) {
    table.add({snr_text(value->alone.value()), snr_text(value->whole), printable(value->node->op_type),
               node_label(value->node->name, value->node->module)});
  }
  return table.text_for(console, 2);
}

}  // namespace

bool JudgedModels::match() const {
  const auto holds = [&](const ModelComparison::Output& output) {
    return output.closeness.snr_db() >= min_snr;
  };
  return !comparison.outputs.empty() && std::ranges::all_of(comparison.outputs, holds) &&
         (common_only || comparison.unpaired_outputs.empty());
}

Json compared_json(const JudgedModels& judged) {
  const ModelComparison& comparison = judged.comparison;
  const SharedValue* first = first_below(judged);
  Json json{{"match", judged.match()},
            {"min_snr_db", judged.min_snr},
            {"outputs", Json::array()},
            {"unpaired_outputs", comparison.unpaired_outputs},
            {"first_below", first != nullptr ? Json(first->name) : Json()},
            {"losses", Json::array()},
            {"values", Json::array()},
            {"incomparable", comparison.incomparable}};
  for (const ModelComparison::Output& output : comparison.outputs) {
    json["outputs"].push_back({{"name", output.name},
                               {"match", output.closeness.snr_db() >= judged.min_snr},
                               {"snr_db", real_json(output.closeness.snr_db())},
                               {"max_abs_error", real_json(output.closeness.max_abs_error)}});
  }
  for (const SharedValue* value : largest_losses(comparison))
    json["losses"].push_back(shared_value_json(*value));
  for (const SharedValue& value : comparison.values) json["values"].push_back(shared_value_json(value));
  return json;
}

std::vector<SnrSeries> snr_of(const JudgedModels& judged) {
  const std::vector<const SharedValue*> losses = largest_losses(judged.comparison);
  std::vector<SnrSeries> series{{"SNR in the whole run"}, {"SNR of each layer alone", {}, false}};
  for (const SharedValue& value : judged.comparison.values) {
    const std::string label =
        fmt::format("{} ({})", node_label(value.node->name, value.node->module), value.node->op_type);
    const auto rank = std::ranges::find(losses, &value) - losses.begin();
    series[0].points.push_back({label, value.whole.snr_db()});
    series[1].points.push_back({label, value.alone.value_or(value.whole).snr_db(),
                                rank < std::min<std::ptrdiff_t>(std::ssize(losses), 5)});
  }
  return series;
}

void print_compared(const Console& console, const JudgedModels& judged) {
  const ModelComparison& comparison = judged.comparison;
  std::vector<ModelComparison::Output> outputs = comparison.outputs;
  const auto falls_short = [&](const ModelComparison::Output& output) {
    return !(output.closeness.snr_db() >= judged.min_snr);
  };
  const std::size_t short_ones = outputs.size() - std::ranges::stable_partition(outputs, falls_short).size();
  const std::string verdict =
      outputs.empty()   ? "no output is in both models"
      : short_ones == 0 ? fmt::format("every output that both have holds --min-snr {:g}", judged.min_snr)
                        : fmt::format("{} of {} below --min-snr {:g}", short_ones,
                                      counted(std::ssize(outputs), "output"), judged.min_snr);
  console.line(verdict_word(console, judged.match() ? CaseStatus::passed : CaseStatus::failed) + ": " +
               verdict);
  print_fields(console, "output", outputs, [](const ModelComparison::Output& output) {
    return fmt::format("{}: {}{}, {}", printable(output.name, 200), describe(output.actual),
                       output.actual == output.expected ? "" : " against " + describe(output.expected),
                       snr_text(output.closeness));
  });
  print_fields(console, "output", comparison.unpaired_outputs, [&](const std::string& name) {
    return fmt::format("{}: in one model only{}", printable(name, 200),
                       judged.common_only ? "" : ", which --common allows");
  });
  std::string values = fmt::format("{} have the same name in both", comparison.values.size());
  if (!comparison.incomparable.empty())
    values += fmt::format(", and {} more cannot be compared", comparison.incomparable.size());
  if (const SharedValue* first = first_below(judged))
    values += fmt::format("\nthe first below {:g} dB is that of {}, at {}", judged.min_snr,
                          describe(*first->node), snr_text(first->whole));
  print_field(console, "values", values);
  if (const std::vector<const SharedValue*> losses = largest_losses(comparison); !losses.empty())
    console.write("\nthese lose most, with both models going on from the same values:\n" +
                  losses_table(console, losses));
  if (const std::string bars = snr_bars(console, snr_of(judged).front()); !bars.empty())
    console.write("\n" + bars);
}

}  // namespace tensorop
