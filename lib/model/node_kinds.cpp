#include "model/node_kinds.hpp"

#include <nlohmann/json.hpp>
#include <unordered_map>

#include "io/formats/onnx_tensor.hpp"
#include "model/composites.hpp"
#include "model/form.hpp"
#include "model/sequences.hpp"
#include "ops/param_values.hpp"
#include "ops/registry.hpp"
#include "ops/runtime_domain/operators.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

const OperatorSchema* schema_for(const Node& node) {
  static const auto by_name = [] {
    std::unordered_map<std::string, const OperatorSchema*> schemas;
    for (const OperatorSchema& schema : all_operators()) schemas[fold_name(schema.name)] = &schema;
    return schemas;
  }();
  const std::string& type = node.op_type;
  // These mean the same in both domains.
  const bool as_onnx = type.starts_with("QLinear") || type == "QGemm" || type == "QuantizeLinear" ||
                       type == "DequantizeLinear" || type == "Gelu";
  const bool is_runtimes = node.domain == "com.microsoft";
  if (!node.domain.empty() && !is_runtimes) return nullptr;
  const std::string name = fold_name(current_name(type));
  const auto found = by_name.find(is_runtimes && by_name.contains("ms" + name) ? "ms" + name : name);
  if (found == by_name.end()) return nullptr;
  // ONNX Runtime put this one into ONNX's domain.
  if (as_onnx || type == "SimplifiedLayerNormalization") return found->second;
  return is_runtimes == (found->second->group == runtime_group) ? found->second : nullptr;
}

void find_unsupported_type(Node& node) {
  for (const ParamSchema& param : node.schema->params) {
    const auto given = node.attributes.find(param.name);
    if (param.kind != ParamKind::type || given == node.attributes.end()) continue;
    const std::int64_t type = as_integer(*given->second).value_or(0);
    if (type != 0 && !from_onnx_type(type)) node.unsupported = "the type " + onnx_type_name(type);
  }
}

// What needs no shape is checked here, since the shapes of some nodes are known only when they run.
void check_attributes(const Node& node) try {
  const std::vector<const Rewrite*> rewrites = rewrites_for(node);
  for (const auto& attribute : node.attributes) {
    const std::string& name = attribute.first;
    const auto reads = [&](const Rewrite* rewrite) {
      return std::ranges::count(rewrite->attributes, name) > 0;
    };
    if (std::ranges::any_of(rewrites, reads)) continue;
    const ParamSchema& param = find_param(*node.schema, printable(name));
    if (param.kind == ParamKind::choice) tidy_param(param, *attribute.second);
  }
} catch (const Error& error) {
  throw naming_node(error, node);
}

TensorSource constant_from(const Node& node, const Json& value, DType type) {
  const Shape shape = value.is_array() ? Shape{std::ssize(value)} : Shape();
  const auto load = [type, shape, numbers = node.attributes.begin()->second] {
    Tensor tensor(TensorInfo{type, shape});
    std::int64_t next = 0;
    for (const Json& entry : *numbers) {
      if (!as_real(entry) || (type == DType::i64 && !as_integer(entry)))
        throw bad_input("its value holds {}; wanted {}", shown(entry), name_of(type));
      tensor.set_bits(next++, type == DType::i64 ? static_cast<Bits>(*as_integer(entry))
                                                 : float_bits(type, *as_real(entry)));
    }
    return tensor;
  };
  return {.name = describe(node), .format = "onnx", .info = {type, shape}, .load = load};
}

void identify_constant(Node& node) {
  if (node.attributes.size() + node.tensors.size() != 1 || node.outputs.size() != 1 || !node.graphs.empty())
    throw bad_input("{} wants one value and one output", describe(node));
  if (!node.tensors.empty()) {
    node.tensors = {{"value", node.tensors.begin()->second}};
    return;
  }
  const auto& [name, value] = *node.attributes.begin();
  if (name.starts_with("value_string")) {
    node.unsupported = "the type STRING";
  } else if (name.starts_with("value_float") || name.starts_with("value_int")) {
    node.tensors["value"] =
        constant_from(node, *value, name.starts_with("value_int") ? DType::i64 : DType::f32);
  } else {
    throw bad_input("{} has the attribute '{}'; wanted a value", describe(node), printable(name));
  }
}

const Graph& subgraph(const Node& node, const std::string& name) {
  if (!node.graphs.contains(name)) throw bad_input("{} has no graph '{}'", describe(node), name);
  return *node.graphs.at(name);
}

void require_ports(const Node& node, const std::string& name, std::int64_t inputs, std::int64_t outputs) {
  const Graph& graph = subgraph(node, name);
  // Old models list a subgraph's initialisers after its inputs.
  if (std::ssize(graph.inputs) >= inputs && std::ssize(graph.outputs) == outputs) return;
  throw bad_input("{}: '{}' has {} inputs and {} outputs; wanted {} and {}", describe(node), name,
                  graph.inputs.size(), graph.outputs.size(), inputs, outputs);
}

void check_control_flow(const Node& node) {
  const auto inputs = std::ssize(node.inputs);
  const auto outputs = std::ssize(node.outputs);
  std::int64_t optional = 0;
  bool fits = inputs == 1;
  if (node.kind == Node::Kind::branch) {
    require_ports(node, "then_branch", 0, outputs);
    require_ports(node, "else_branch", 0, outputs);
  } else if (node.kind == Node::Kind::sequence_map) {
    fits = inputs >= 1;
    require_ports(node, "body", inputs, outputs);
  } else if (node.kind == Node::Kind::loop) {
    optional = 2;
    fits = outputs >= inputs - optional;
    require_ports(node, "body", std::max<std::int64_t>(inputs, optional), outputs + 1);
  } else {
    optional = node.operator_set < 9 ? 1 : 0;
    const Shape scanned = integers_of(node, "num_scan_inputs");
    fits = scanned.size() == 1 && scanned[0] >= 1 && scanned[0] <= inputs - optional &&
           outputs >= inputs - optional - scanned[0];
    require_ports(node, "body", inputs - optional, outputs);
  }
  for (std::int64_t i = optional; i < inputs; ++i) fits = fits && node.inputs[i] != no_slot;
  if (!fits)
    throw bad_input("{} has {} inputs and {} outputs, which do not fit it", describe(node), inputs, outputs);
}

}  // namespace

void identify(Node& node, std::vector<ValueInfo>& values) {
  static const std::map<std::string, Node::Kind> kinds{{"Constant", Node::Kind::constant},
                                                       {"If", Node::Kind::branch},
                                                       {"Loop", Node::Kind::loop},
                                                       {"Scan", Node::Kind::scan},
                                                       {"SequenceMap", Node::Kind::sequence_map}};
  if (node.op_type.empty()) throw bad_input("node '{}' names no operator", printable(node.name, 200));
  // Notes that tools leave for themselves, and a hint of ONNX's first operator sets.
  std::erase_if(node.attributes, [&](const auto& attribute) {
    return attribute.first.starts_with("__") ||
           (attribute.first == "consumed_inputs" && node.operator_set < 6);
  });
  if (node.domain.empty() && kinds.contains(node.op_type)) {
    node.kind = kinds.at(node.op_type);
    node.kind == Node::Kind::constant ? identify_constant(node) : check_control_flow(node);
  } else if (is_sequence_operator(node.full_type()) || is_composite(node)) {
    node.kind = is_composite(node) ? Node::Kind::composite : Node::Kind::sequence;
    if (node.outputs.size() != 1)
      throw bad_input("{} has {} outputs; wanted one", describe(node), node.outputs.size());
  } else {
    node.schema = schema_for(node);
    if (node.schema == nullptr) {
      node.unsupported = "the operator " + printable(node.full_type(), 200);
      if (node.domain == "com.microsoft.nchwc")
        node.unsupported +=
            " (one processor's private layout; for a portable model, save it with ORT_ENABLE_EXTENDED in "
            "place of ORT_ENABLE_ALL)";
      return;
    }
    check_attributes(node);
    find_unsupported_type(node);
    // Until operator set 12 nothing said what the mask holds in inference, and ONNX Runtime writes zeros.
    if (node.op_type == "Dropout" && node.operator_set < 12 && node.outputs.size() == 2 &&
        node.outputs[1] != no_slot)
      values[node.outputs[1]].has_any_values = true;
  }
  for (const Slot slot : node.inputs) {
    if (slot != no_slot && !values[slot].unsupported.empty())
      node.unsupported = "the type " + values[slot].unsupported;
  }
}

Shape integers_of(const Node& node, const std::string& attribute) {
  Shape list;
  if (!node.attributes.contains(attribute)) return list;
  for (const Json& entry : *node.attributes.at(attribute)) {
    if (!entry.is_number_integer())
      throw bad_input("{}: '{}' holds {}; wanted integers", describe(node), attribute, shown(entry));
    list.push_back(entry.get<std::int64_t>());
  }
  return list;
}

}  // namespace tensorop
