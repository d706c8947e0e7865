#include "editing/narrowed_file.hpp"

#include <array>

#include "editing/onnx_float_types.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

ProtoMessage type_attribute(DType type) {
  return ProtoMessage()
      .add(onnx::attribute_field::name, "to")
      .add(onnx::attribute_field::integer, traits_of(type).onnx_number)
      .add(onnx::attribute_field::type, onnx::attribute_type::integer);
}

ProtoMessage value_attribute(const ProtoMessage& tensor) {
  return ProtoMessage()
      .add(onnx::attribute_field::name, "value")
      .add(onnx::attribute_field::tensor, tensor)
      .add(onnx::attribute_field::type, onnx::attribute_type::tensor);
}

/// The constants that some node reads narrow, and nothing reads wide.
std::unordered_set<Slot> constants_stored_narrow(const FloatPlan& plan) {
  const FloatForms& forms = plan.forms();
  std::unordered_set<Slot> narrow;
  std::unordered_set<Slot> wide;
  for (const Port& port : forms.trace().model().graph.outputs) wide.insert(port.slot);
  for (const Node* node : forms.nodes()) {
    for (std::size_t i = 0; i < node->inputs.size(); ++i) {
      if (const std::optional<DType> type = plan.wanted(*node, i))
        (type == forms.wide() ? wide : narrow).insert(node->inputs[i]);
    }
    for (const auto& [name, graph] : node->graphs) {
      for (const Port& port : graph->outputs) wide.insert(port.slot);
    }
  }
  std::erase_if(narrow,
                [&](Slot slot) { return wide.contains(slot) || forms.trace().constant(slot) == nullptr; });
  return narrow;
}

class FileNarrower {
 public:
  FileNarrower(ModelWriter& writer, const FloatPlan& plan)
      : writer_(writer), plan_(plan), forms_(plan.forms()), stored_narrow_(constants_stored_narrow(plan)) {
    for (const auto& [name, slot] : writer.file().main().slots) names_.insert(name);
    for (const FileNode& outer : writer.file().main().nodes) {
      for_each_within(outer, [&](const FileNode& node) {
        names_.insert(node.parsed->name);
        names_.insert(node.parsed->inputs.begin(), node.parsed->inputs.end());
        names_.insert(node.parsed->outputs.begin(), node.parsed->outputs.end());
      });
    }
    for (const auto& [key, function] : writer.file().parsed().functions) names_.insert(std::get<1>(key));
  }

  ProtoMessage model() {
    const onnx::Model& parsed = writer_.file().parsed();
    const ProtoMessage main = graph(parsed.graph, writer_.file().main(), nullptr);
    for (const auto& [key, function] : parsed.functions) {
      if (!variants_.contains(&function)) functions_.push_back(writer_.function(function));
    }
    return writer_.model(main, functions_);
  }

 private:
  /// A graph or a function that is being written.
  struct Scope {
    const FileBody& body;
    std::uint32_t node_field;
    const Scope* outer = nullptr;
    int depth = 0;
    /// The names of values in types that their own names do not have.
    std::map<std::pair<std::string_view, DType>, std::string> versions;
    ProtoMessage message;

    [[nodiscard]] Slot slot_of(std::string_view name) const {
      if (const auto found = body.slots.find(name); found != body.slots.end()) return found->second;
      return outer != nullptr ? outer->slot_of(name) : no_slot;
    }
    [[nodiscard]] const std::string* version(std::string_view name, DType type) const {
      if (const auto found = versions.find({name, type}); found != versions.end()) return &found->second;
      return outer != nullptr && !body.slots.contains(name) ? outer->version(name, type) : nullptr;
    }
  };

  [[nodiscard]] DType type_of(Slot slot) const {
    return plan_.is_narrow(slot) || stored_narrow_.contains(slot) ? forms_.narrow() : forms_.wide();
  }

  // The same for each call of a function, so that its copies can be equal.
  [[nodiscard]] std::string new_name(std::string name, const Scope& scope) const {
    if (scope.depth > 0) name += fmt::format("_{}", scope.depth);
    while (names_.contains(name)) name += '_';
    return name;
  }

  /// The name under which its maker gives it.
  [[nodiscard]] std::string made_as(std::string_view name, const Scope& scope) const {
    const std::string* renamed = scope.version(name, type_of(scope.slot_of(name)));
    return renamed != nullptr ? *renamed : std::string(name);
  }

  void add_version(std::string_view name, DType type, const std::string& version, Scope& scope) {
    constexpr std::int64_t most_copied_bytes = 1024;
    const Slot slot = scope.slot_of(name);
    const TensorSource* constant = forms_.trace().constant(slot);
    const bool is_copied = constant != nullptr && constant->info.bytes() <= most_copied_bytes;
    ProtoMessage node;
    if (!is_copied) node.add(onnx::node_field::input, made_as(name, scope));
    node.add(onnx::node_field::output, version)
        .add(onnx::node_field::name, new_name(fmt::format("{}_to_{}", name, name_of(type)), scope))
        .add(onnx::node_field::op_type, is_copied ? "Constant" : "Cast")
        .add(onnx::node_field::attribute,
             is_copied ? value_attribute(tensor_message(plan_.tensor_for(slot, *constant, type), ""))
                       : type_attribute(type));
    scope.message.add(scope.node_field, node);
    scope.versions[{name, type}] = version;
  }

  std::string in_type(std::string_view name, std::optional<DType> type, Scope& scope) {
    if (!type || type == type_of(scope.slot_of(name))) return made_as(name, scope);
    if (scope.version(name, *type) == nullptr)
      add_version(name, *type, new_name(fmt::format("{}_{}", name, name_of(*type)), scope), scope);
    return *scope.version(name, *type);
  }

  /// Nothing for a node whose attributes stay.
  std::optional<ProtoMessage> new_attribute(const Node& node) {
    const Slot made = node.outputs.empty() ? no_slot : node.outputs.front();
    const bool has_tensor = node.kind == Node::Kind::constant || node.full_type() == "ConstantOfShape";
    if (node.full_type() == "Cast" && plan_.is_narrow(node)) return type_attribute(forms_.narrow());
    if (!has_tensor || (type_of(made) == forms_.wide() && !plan_.is_mask(made))) return std::nullopt;
    return value_attribute(writer_.tensor(plan_.tensor_for(made, fill_of(node), type_of(made)), ""));
  }

  void add_node(const FileNode& given, Scope& scope) {
    const onnx::Node& parsed = *given.parsed;
    std::vector<std::string> inputs;
    for (const std::string_view name : parsed.inputs)
      inputs.push_back(
          in_type(name, given.function ? std::nullopt : plan_.wanted(*given.node, inputs.size()), scope));
    const std::string op_type = given.function ? add_function(given) : std::string(parsed.op_type);
    const std::optional<ProtoMessage> attribute = given.function ? std::nullopt : new_attribute(*given.node);
    auto input = inputs.begin();
    ProtoMessage node = writer_.node(
        parsed,
        [&](Field& field, ProtoMessage& into) {
          const std::uint32_t number = field.number();
          if (number == onnx::node_field::input) into.add(number, *input++);
          if (number == onnx::node_field::output) into.add(number, made_as(field.bytes(), scope));
          if (number == onnx::node_field::op_type) into.add(number, op_type);
          return number <= onnx::node_field::output || number == onnx::node_field::op_type;
        },
        [&](std::string_view name, ProtoMessage&) {
          return attribute && (op_type != "Cast" || name == "to");
        },
        [&](std::string_view name, const onnx::Graph& inner) {
          return graph(inner, *given.graphs.at(name), &scope);
        });
    if (attribute) node.add(onnx::node_field::attribute, *attribute);
    scope.message.add(scope.node_field, node);
    for (const std::string_view name : parsed.outputs) {
      if (made_as(name, scope) != name) add_version(name, forms_.wide(), std::string(name), scope);
    }
  }

  /// A ValueInfoProto, with the type that its name now has.
  [[nodiscard]] ProtoMessage declaration(std::string_view message, const Scope& scope) const {
    const std::string_view name = writer_.name_in(message);
    if (type_of(scope.slot_of(name)) == forms_.wide() || made_as(name, scope) != name)
      return ProtoMessage().append(message);
    return with_narrow_type(message, std::array{onnx::value_field::type, onnx::type_field::tensor});
  }

  /// `path` leads to a tensor's type.
  [[nodiscard]] ProtoMessage with_narrow_type(std::string_view message,
                                              std::span<const std::uint32_t> path) const {
    return writer_.edited(message, [&](Field& field, ProtoMessage& into) {
      if (field.number() != (path.empty() ? onnx::type_field::element : path.front())) return false;
      path.empty() ? into.add(field.number(), traits_of(forms_.narrow()).onnx_number)
                   : into.add(field.number(), with_narrow_type(field.bytes(), path.subspan(1)));
      return true;
    });
  }

  /// A subgraph's outputs go by place, so a cast's can stand in under its own name.
  ProtoMessage output(std::string_view message, Scope& scope) {
    return writer_.edited(message, [&](Field& field, ProtoMessage& into) {
      if (field.number() != onnx::value_field::name) return false;
      into.add(field.number(), in_type(field.bytes(), forms_.wide(), scope));
      return true;
    });
  }

  ProtoMessage initializer(const OnnxTensor& own, Slot slot) {
    if (type_of(slot) == forms_.wide() && !plan_.is_mask(slot)) return writer_.tensor(own);
    return writer_.tensor(plan_.tensor_for(slot, own.source, type_of(slot)), own.key, own.message);
  }

  ProtoMessage graph(const onnx::Graph& parsed, const FileBody& body, const Scope* outer) {
    Scope scope{body, onnx::graph_field::node, outer, outer != nullptr ? outer->depth + 1 : 0};
    for (const Port& port : parsed.outputs) {
      if (outer == nullptr && plan_.is_narrow(scope.slot_of(port.name))) {
        scope.versions[{port.name, forms_.narrow()}] =
            new_name(fmt::format("{}_{}", port.name, name_of(forms_.narrow())), scope);
      }
    }
    for (const FileNode& node : body.nodes) add_node(node, scope);
    for (const OnnxTensor& own : parsed.initializers)
      scope.message.add(onnx::graph_field::initializer, initializer(own, scope.slot_of(own.key)));
    for_each_field(parsed.message, writer_.file().model().path, [&](Field& field) {
      const std::uint32_t number = field.number();
      if (number == onnx::graph_field::output) {
        const ProtoMessage port = output(field.bytes(), scope);
        scope.message.add(number, port);
      } else if (number == onnx::graph_field::input || number == onnx::graph_field::value_info) {
        // Weights that the file lists as inputs become constants, since an input keeps its type.
        const std::string_view message = field.bytes();
        const bool is_dropped = number == onnx::graph_field::input && outer == nullptr &&
                                writer_.file().parsed().ir_version >= onnx::ir_with_bare_initializers &&
                                stored_narrow_.contains(scope.slot_of(writer_.name_in(message)));
        if (!is_dropped) scope.message.add(number, declaration(message, scope));
      } else if (!holds_nodes_or_tensors(number)) {
        scope.message.append(field.encoded());
      }
    });
    return scope.message;
  }

  /// Returns the name of the copy that this call needs. The first keeps the function's own.
  std::string add_function(const FileNode& call) {
    const onnx::Model& parsed = writer_.file().parsed();
    const onnx::Function& function = parsed.functions.at(onnx::function_key(*call.parsed));
    Scope scope{*call.function, onnx::function_field::node};
    for (const FileNode& node : call.function->nodes) add_node(node, scope);
    for_each_field(function.message, writer_.file().model().path, [&](Field& field) {
      const std::uint32_t number = field.number();
      if (number == onnx::function_field::value_info) {
        scope.message.add(number, declaration(field.bytes(), scope));
      } else if (number != onnx::function_field::node && number != onnx::function_field::name) {
        scope.message.append(field.encoded());
      }
    });
    if (!function.operator_sets.contains(""))
      scope.message.add(onnx::function_field::operator_set,
                        ProtoMessage().add(2, parsed.operator_sets.at("")));
    std::map<std::string, std::string>& variants = variants_[&function];
    const auto [variant, is_new] =
        variants.try_emplace(scope.message.bytes().value_or(std::to_string(variants.size())));
    if (!is_new) return variant->second;
    variant->second = variants.size() == 1
                          ? std::string(call.parsed->op_type)
                          : new_name(fmt::format("{}_{}", call.parsed->op_type, variants.size()), scope);
    functions_.push_back(scope.message.add(onnx::function_field::name, variant->second));
    return variant->second;
  }

  ModelWriter& writer_;
  const FloatPlan& plan_;
  const FloatForms& forms_;
  std::unordered_set<Slot> stored_narrow_;
  std::unordered_set<std::string_view> names_;  // Of the file's values, nodes and functions.
  std::map<const onnx::Function*, std::map<std::string, std::string>> variants_;  // Names, by their bytes.
  std::vector<ProtoMessage> functions_;
};

}  // namespace

ProtoMessage narrowed_file(ModelWriter& writer, const FloatPlan& plan) {
  return FileNarrower(writer, plan).model();
}

void require_narrowable(const ModelFile& file, DType type) {
  const Model& model = file.model();
  const std::int64_t version = model.operator_sets.contains("") ? model.operator_sets.at("") : 0;
  if (!onnx_allows({.op_type = "Cast", .operator_set = version}, type)) {
    throw unsupported("{} is of operator set {}, in which a Cast cannot give {}; convert it to a later one",
                      model.path, version, name_of(type));
  }
  for (const FileNode& outer : file.main().nodes) {
    for_each_within(outer, [&](const FileNode& node) {
      for (const auto& [name, attribute] : node.parsed->attributes) {
        if ((attribute.graph != nullptr) != node.graphs.contains(name))
          throw unsupported("{}: node '{}' hands a graph to a function; inline the function first",
                            model.path, printable(node.name, 200));
      }
    });
  }
}

}  // namespace tensorop
