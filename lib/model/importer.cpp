#include "model/importer.hpp"

#include <nlohmann/json.hpp>
#include <unordered_map>
#include <unordered_set>

#include "model/node_kinds.hpp"
#include "model/node_order.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

/// The names of one graph, or of one call of a function.
struct Scope {
  const Scope* outer = nullptr;
  std::string prefix;  // Of the names inside a function.
  const onnx::OperatorSets* operator_sets = nullptr;
  const onnx::Attributes* arguments = nullptr;
  int depth = 0;
  /// Of a graph that is a function's argument: where it was written. As in ONNX Runtime, the function's own
  /// names come first.
  const Scope* writer = nullptr;
  FileBody* body = nullptr;  // Where its nodes are recorded, if they are.
  std::unordered_map<std::string_view, Slot> slots;
  std::unordered_map<std::string_view, Slot> results;  // A function's outputs, which have the caller's slots.

  [[nodiscard]] std::optional<Slot> find(std::string_view name) const {
    if (name.empty()) return no_slot;
    if (const auto found = slots.find(name); found != slots.end()) return found->second;
    const std::optional<Slot> slot = outer != nullptr ? outer->find(name) : std::nullopt;
    return slot || writer == nullptr ? slot : writer->find(name);
  }

  /// For a graph or a function in the node that is being imported.
  [[nodiscard]] FileBody* inner_body(std::optional<std::string_view> graph) const {
    if (body == nullptr) return nullptr;
    FileNode& node = body->nodes.back();
    return ((graph ? node.graphs[*graph] : node.function) = std::make_shared<FileBody>()).get();
  }

  [[nodiscard]] std::string label(const onnx::Node& node) const {
    return fmt::format("node '{}{}' ({})", printable(prefix, 200), printable(onnx::name_of(node), 200),
                       printable(node.op_type));
  }
};

struct GraphDraft {
  Graph graph;
  std::vector<Slot> own;
  std::vector<Slot> captures;
  bool is_subgraph = false;
};

/// Gives out each name once.
class UniqueNames {
 public:
  std::string take(const std::string& wanted) {
    std::string name = wanted;
    while (!taken_.insert(name).second) name = fmt::format("{}#{}", wanted, ++repeats_[wanted] + 1);
    return name;
  }

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> repeats_;
};

class Importer {
 public:
  explicit Importer(const onnx::Model& parsed) : parsed_(parsed) {}

  Model import_all(FileBody* body) {
    size_ = inlined_size(parsed_.graph.nodes, 0);
    model_.producer = parsed_.producer;
    for (const auto& [domain, version] : parsed_.operator_sets)
      model_.operator_sets[std::string(domain)] = version;
    model_.graph = import_graph(parsed_.graph, {.operator_sets = &parsed_.operator_sets, .body = body}).graph;
    return std::move(model_);
  }

 private:
  [[nodiscard]] const onnx::Function* function_of(const onnx::Node& node) const {
    const auto found = parsed_.functions.find(onnx::function_key(node));
    return found == parsed_.functions.end() ? nullptr : &found->second;
  }

  // A few functions that each call the next twice make billions of nodes, so they are counted first.
  std::int64_t inlined_size(const std::vector<onnx::Node>& nodes, int depth) {
    if (const auto known = sizes_.find(&nodes); known != sizes_.end()) return known->second;
    std::int64_t size = 0;
    for (const onnx::Node& node : nodes) {
      require_depth(node, depth);
      // A node with very many operands, or very long names, counts as several.
      std::size_t weight = node.name.size() + node.op_type.size() + node.domain.size();
      for (const std::string_view name : node.outputs) weight += 64 + name.size();
      for (const std::string_view name : node.inputs) weight += 8 + name.size();
      for (const auto& [name, attribute] : node.attributes) {
        weight += 64 + name.size();
        if (!attribute.graph) continue;
        weight += weight_of(*attribute.graph);
        size += inlined_size(attribute.graph->nodes, depth + 1);
      }
      size += 1 + static_cast<std::int64_t>(weight / 2048);
      if (const onnx::Function* function = function_of(node))
        size += inlined_size(function->nodes, depth + 1) + std::ssize(function->inputs) / 64 +
                std::ssize(function->defaults) / 16;
      require_size(size, node);
    }
    return sizes_[&nodes] = size;
  }

  // A function may use a graph that it is given many times, which only inlining shows.
  void count_argument(const onnx::Graph& graph, const onnx::Node& user, const Scope& scope) {
    size_ +=
        1 + inlined_size(graph.nodes, scope.depth + 1) + static_cast<std::int64_t>(weight_of(graph) / 2048);
    require_size(size_, user);
  }

  static std::size_t weight_of(const onnx::Graph& graph) {
    std::size_t weight = 0;
    for (const auto* ports : {&graph.inputs, &graph.outputs}) {
      for (const Port& port : *ports) weight += 256 + port.name.size();
    }
    for (const OnnxTensor& tensor : graph.initializers) weight += 256 + tensor.key.size();
    return weight;
  }

  static void require_size(std::int64_t size, const onnx::Node& node) {
    if (size <= max_nodes) return;
    throw bad_input("with its functions inlined it has more than {} nodes, by node '{}'", max_nodes,
                    printable(onnx::name_of(node), 200));
  }

  static void require_depth(const onnx::Node& node, int depth) {
    if (depth <= max_nesting) return;
    throw bad_input(
        "node '{}' ({}) lies in more than {} subgraphs and functions; does a function call itself?",
        printable(onnx::name_of(node), 200), printable(node.op_type), max_nesting);
  }

  Slot define(std::string_view name, Scope& scope, GraphDraft& draft) {
    if (const auto result = scope.results.find(name); result != scope.results.end())
      return scope.slots[name] = result->second;
    const auto slot = static_cast<Slot>(model_.values.size());
    std::string full = scope.prefix + std::string(name);
    if (!draft.is_subgraph) {
      full = value_names_.take(full);
      model_.slots[full] = slot;
    }
    model_.values.push_back({.name = std::move(full), .in_subgraph = draft.is_subgraph});
    draft.own.push_back(slot);
    return scope.slots[name] = slot;
  }

  // Of two initialisers with one name, ONNX Runtime keeps the last if they are small, and otherwise the
  // first.
  static bool replaces(const OnnxTensor& tensor, const ValueInfo& earlier) {
    constexpr std::int64_t most_small_bytes = 127;
    if (tensor.source.info != earlier.initializer.value().info || tensor.unsupported != earlier.unsupported)
      throw bad_input("two initialisers of different types or shapes are named '{}'",
                      printable(tensor.key, 200));
    return tensor.unsupported.empty() && tensor.source.info.bytes() <= most_small_bytes;
  }

  GraphDraft import_graph(const onnx::Graph& parsed, Scope scope) {
    GraphDraft draft{.is_subgraph = scope.outer != nullptr};
    for (Port port : parsed.inputs) {
      if (port.name.empty()) throw bad_input("an input of a graph has no name");
      if (scope.slots.contains(port.name))
        throw bad_input("two inputs are named '{}'", printable(port.name, 200));
      port.slot = define(parsed.inputs[draft.graph.inputs.size()].name, scope, draft);
      model_.values[port.slot].unsupported = port.unsupported;
      draft.graph.inputs.push_back(std::move(port));
    }
    for (const OnnxTensor& tensor : parsed.initializers) {
      const Slot slot =
          scope.slots.contains(tensor.key) ? scope.slots[tensor.key] : define(tensor.key, scope, draft);
      ValueInfo& value = model_.values[slot];
      if (value.initializer && !replaces(tensor, value)) continue;
      value.initializer = tensor.source;
      value.unsupported = tensor.unsupported;
    }
    add_nodes(parsed.nodes, scope, draft);
    for (Port port : parsed.outputs) {
      port.slot = scope.find(port.name).value_or(no_slot);
      if (port.slot == no_slot) throw bad_input("no node makes the output '{}'", printable(port.name, 200));
      if (!port.unsupported.empty()) model_.values[port.slot].unsupported = port.unsupported;
      draft.graph.outputs.push_back(std::move(port));
    }
    draft.captures = order_nodes(draft.graph, draft.own, model_.values);
    return draft;
  }

  void add_nodes(const std::vector<onnx::Node>& nodes, Scope& scope, GraphDraft& draft) {
    // All outputs first, since a file need not have its nodes in order.
    for (const onnx::Node& node : nodes) {
      for (const std::string_view output : node.outputs) {
        if (output.empty()) continue;
        if (scope.slots.contains(output))
          throw bad_input("{} makes '{}', which is made twice", scope.label(node), printable(output, 200));
        define(output, scope, draft);
      }
    }
    for (const onnx::Node& node : nodes) {
      require_depth(node, scope.depth);
      if (scope.body != nullptr) {
        scope.body->nodes.push_back({&node, scope.prefix + std::string(onnx::name_of(node)), nullptr,
                                     slots_of(node.inputs, node, scope),
                                     slots_of(node.outputs, node, scope)});
      }
      if (const onnx::Function* function = function_of(node)) {
        inline_call(node, *function, scope, draft);
        continue;
      }
      draft.graph.nodes.push_back(import_node(node, scope, draft.is_subgraph));
      if (scope.body != nullptr) scope.body->nodes.back().name = draft.graph.nodes.back().name;
    }
    if (scope.body != nullptr) scope.body->slots = scope.slots;
  }

  static std::vector<Slot> slots_of(const onnx::Names& names, const onnx::Node& node, const Scope& scope) {
    std::vector<Slot> slots;
    for (const std::string_view name : names) {
      const std::optional<Slot> slot = scope.find(name);
      if (!slot) {
        throw bad_input("{} reads '{}', which is no input, initialiser or node's output", scope.label(node),
                        printable(name, 200));
      }
      slots.push_back(*slot);
    }
    return slots;
  }

  static onnx::Attributes attributes_of(const onnx::Node& node, const Scope& scope) {
    onnx::Attributes attributes;
    for (const auto& [name, attribute] : node.attributes) {
      if (attribute.reference.empty()) {
        attributes[name] = attribute;
      } else if (scope.arguments != nullptr && scope.arguments->contains(attribute.reference)) {
        attributes[name] = scope.arguments->at(attribute.reference);
      }
    }
    return attributes;
  }

  void inline_call(const onnx::Node& call, const onnx::Function& function, const Scope& caller,
                   GraphDraft& draft) {
    if (call.inputs.size() > function.inputs.size() || call.outputs.size() > function.outputs.size())
      throw bad_input("{} has more inputs or outputs than its function", caller.label(call));
    onnx::Attributes arguments = attributes_of(call, caller);
    for (const auto& [name, attribute] : call.attributes) {
      if (attribute.graph) writers_[attribute.graph.get()] = &caller;
    }
    arguments.insert(function.defaults.begin(), function.defaults.end());
    Scope scope{.prefix = printable(caller.prefix + std::string(onnx::name_of(call)), 400) + "/",
                .operator_sets = &function.operator_sets,
                .arguments = &arguments,
                .depth = caller.depth + 1,
                .body = caller.inner_body(std::nullopt)};
    std::vector<Slot> inputs = slots_of(call.inputs, call, caller);
    inputs.resize(function.inputs.size(), no_slot);
    for (std::size_t i = 0; i < inputs.size(); ++i) scope.slots[function.inputs[i]] = inputs[i];
    const std::vector<Slot> outputs = slots_of(call.outputs, call, caller);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] != no_slot) scope.results[function.outputs[i]] = outputs[i];
    }
    add_nodes(function.nodes, scope, draft);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] == no_slot || scope.find(function.outputs[i]) == outputs[i]) continue;
      throw bad_input("{}: no node of its function makes the output '{}'", caller.label(call),
                      printable(function.outputs[i], 200));
    }
  }

  [[nodiscard]] std::int64_t version_of(const onnx::Node& node, const Scope& scope) const {
    for (const onnx::OperatorSets* sets : {scope.operator_sets, &parsed_.operator_sets}) {
      if (sets->contains(node.domain)) return sets->at(node.domain);
    }
    return node.domain.empty() ? newest_operator_set : 1;
  }

  Node import_node(const onnx::Node& parsed, const Scope& scope, bool in_subgraph) {
    Node node{.name = node_names_.take(scope.prefix + std::string(onnx::name_of(parsed))),
              .module = parsed.module,
              .op_type = std::string(parsed.op_type),
              .domain = std::string(parsed.domain),
              .operator_set = version_of(parsed, scope),
              .inputs = slots_of(parsed.inputs, parsed, scope),
              .outputs = slots_of(parsed.outputs, parsed, scope),
              .in_subgraph = in_subgraph};
    for (const auto& [view, attribute] : attributes_of(parsed, scope)) {
      const std::string name(view);
      if (attribute.value) node.attributes[name] = attribute.value;
      if (attribute.tensor) node.tensors[name] = attribute.tensor->source;
      if (attribute.tensor && !attribute.tensor->unsupported.empty())
        node.unsupported = "the type " + attribute.tensor->unsupported;
      if (!attribute.graph) continue;
      if (!parsed.attributes.at(view).reference.empty()) count_argument(*attribute.graph, parsed, scope);
      const auto written = writers_.find(attribute.graph.get());
      const Scope* writer = written == writers_.end() ? nullptr : written->second;
      const Scope& home = writer != nullptr ? *writer : scope;
      GraphDraft inner =
          import_graph(*attribute.graph, {&scope, scope.prefix, home.operator_sets, home.arguments,
                                          scope.depth + 1, writer, scope.inner_body(view)});
      node.captures.insert(node.captures.end(), inner.captures.begin(), inner.captures.end());
      node.graphs[name] = std::make_shared<Graph>(std::move(inner.graph));
    }
    identify(node, model_.values);
    return node;
  }

  const onnx::Model& parsed_;
  Model model_;
  UniqueNames node_names_;
  UniqueNames value_names_;
  std::map<const std::vector<onnx::Node>*, std::int64_t> sizes_;
  std::int64_t size_ = 0;
  std::map<const onnx::Graph*, const Scope*> writers_;  // Each is read only while its call is inlined.
};

}  // namespace

Model import_model(const onnx::Model& parsed, const OnnxFile& file, FileBody* body) {
  try {
    Model model = Importer(parsed).import_all(body);
    model.path = file.name();
    model.files = file.files();
    return model;
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", file.name(), error.what()));
  }
}

}  // namespace tensorop
