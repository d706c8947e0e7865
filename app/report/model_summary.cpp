#include "report/model_summary.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "model/inferred_shapes.hpp"
#include "report/node_report.hpp"
#include "report/report.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

/// The commonest first.
std::vector<std::pair<std::string, std::int64_t>> operator_counts(const Model& model) {
  std::map<std::string, std::int64_t> by_name;
  for (const Node* node : all_nodes(model.graph)) ++by_name[node->full_type()];
  std::vector<std::pair<std::string, std::int64_t>> counts(by_name.begin(), by_name.end());
  std::ranges::stable_sort(counts, std::greater(), [](const auto& entry) { return entry.second; });
  return counts;
}

struct Weights {
  std::int64_t count = 0;
  std::int64_t bytes = 0;

  explicit Weights(const Model& model) {
    for (const ValueInfo& value : model.values) {
      if (!value.initializer) continue;
      ++count;
      if (value.unsupported.empty()) bytes += value.initializer->info.bytes();
    }
  }
};

std::vector<UnsupportedNodes> what_cannot_run(const Model& model) {
  std::vector<UnsupportedNodes> groups = unsupported_nodes_in(model);
  std::ranges::move(invalid_nodes(model), std::back_inserter(groups));
  return groups;
}

Json ports_json(const std::vector<Port>& ports) {
  Json list = Json::array();
  for (const Port& port : ports) {
    Json shape = port.shape ? Json::array() : Json();
    for (const DeclaredExtent& extent : port.shape.value_or(std::vector<DeclaredExtent>()))
      shape.push_back(extent.size             ? Json(*extent.size)
                      : extent.symbol.empty() ? Json()
                                              : Json(extent.symbol));
    list.push_back(
        {{"name", port.name}, {"dtype", port.dtype ? Json(name_of(*port.dtype)) : Json()}, {"shape", shape}});
    if (port.is_sequence) list.back()["sequence"] = true;
    if (port.is_optional) list.back()["optional"] = true;
  }
  return list;
}

}  // namespace

std::string model_text(const Console& console, const Model& model) {
  constexpr std::size_t label_columns = 12;
  const std::size_t line_columns = std::clamp<std::size_t>(console.room(), 40, 112) - label_columns - 4;
  std::vector<std::string> sets;
  for (const auto& [domain, version] : model.operator_sets)
    sets.push_back(fmt::format("{}{}{}", printable(domain), domain.empty() ? "" : " ", version));
  std::string text =
      fmt::format("{}: ONNX model of {}; operator set {}{}\n", console.styled(Style::bold, model.path),
                  counted(std::ssize(all_nodes(model.graph)), "node"), fmt::join(sets, ", "),
                  model.producer.empty() ? "" : "; written by " + printable(model.producer));
  const auto field = [&](std::string_view label, const std::string& value, Style style = Style::dim) {
    text += "  " + console.styled(style, fmt::format("{:<{}}", label, label_columns)) +
            hang(value, label_columns + 2) + "\n";
  };
  const auto list_ports = [&](std::string_view label, const std::vector<Port>& ports) {
    constexpr std::size_t most = 10;
    const std::size_t shown = ports.size() > most ? most / 2 : ports.size();
    for (const Port& port : std::span(ports).first(shown))
      field(label, fmt::format("{}: {}", printable(port.name, 200), describe(port)));
    if (shown < ports.size()) field("", left_to_json(ports.size() - shown));
  };
  list_ports("input", model.required_inputs());
  list_ports("output", model.graph.outputs);
  if (const Weights weights(model); weights.count > 0) {
    field("weights", fmt::format("{} in {}; name one as {}:NAME", format_bytes(weights.bytes),
                                 counted(weights.count, "initialiser"), model.path));
  }
  std::string operators;
  std::size_t column = 0;
  for (const auto& [name, count] : operator_counts(model)) {
    const std::string entry = fmt::format("{} {}", printable(name), count);
    if (column > 0) operators += column + entry.size() > line_columns ? ",\n" : ", ";
    column = (operators.ends_with('\n') ? 0 : column) + entry.size() + 2;
    operators += entry;
  }
  field("operators", operators.empty() ? "none" : operators);
  const std::vector<UnsupportedNodes> groups = what_cannot_run(model);
  for (const UnsupportedNodes& group : groups) field("cannot run", describe(group), Style::bad);
  if (groups.empty()) text += "  tensorop has all of these\n";
  return text;
}

Json model_json(const Model& model) {
  const Weights weights(model);
  Json json{{"name", model.path},
            {"format", "onnx"},
            {"producer", model.producer},
            {"operator_sets", model.operator_sets},
            {"inputs", ports_json(model.required_inputs())},
            {"outputs", ports_json(model.graph.outputs)},
            {"nodes", all_nodes(model.graph).size()},
            {"weight_bytes", weights.bytes},
            {"initializers", Json::array()},
            {"operators", Json::object()},
            {"unsupported", Json::array()}};
  for (const ValueInfo& value : model.values) {
    if (!value.initializer || value.in_subgraph || !value.unsupported.empty()) continue;
    const TensorInfo& info = value.initializer->info;
    json["initializers"].push_back(
        {{"name", value.name}, {"dtype", name_of(info.dtype)}, {"shape", info.shape}});
  }
  for (const auto& [name, count] : operator_counts(model)) json["operators"][name] = count;
  for (const UnsupportedNodes& group : what_cannot_run(model))
    json["unsupported"].push_back({{"what", group.what}, {"nodes", group.nodes}});
  return json;
}

}  // namespace tensorop
