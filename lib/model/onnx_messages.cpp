#include "model/onnx_messages.hpp"

#include <bit>
#include <nlohmann/json.hpp>

#include "io/formats/inline_tensor.hpp"
#include "io/formats/protobuf.hpp"
#include "tensor/text.hpp"

// The numbers are those of the fields in onnx.proto.
namespace tensorop::onnx {
namespace {

std::string_view tidy_domain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

Json float_json(std::uint32_t bits) {
  const auto value = std::bit_cast<float>(bits);
  return std::isfinite(value) ? Json(static_cast<double>(value)) : element_json(DType::f32, bits);
}

class Parser {
 public:
  explicit Parser(OnnxFile& file) : file_(file) {}

  Model model() {
    Model model;
    bool has_graph = false;
    fields(file_.bytes(), [&](Field& field) {
      if (field.number() == 1) model.ir_version = field.integer();
      if (field.number() == 2) model.producer.insert(0, field.bytes());
      if (field.number() == 3) model.producer.append(" ").append(field.bytes());
      if (field.number() == 7) model.graph = graph(field.bytes(), 0);
      if (field.number() == 8) add_operator_set(field.bytes(), model.operator_sets);
      if (field.number() == 25) add_function(field.bytes(), model);
      has_graph = has_graph || field.number() == 7;
    });
    if (!has_graph) throw bad_input("{} is cut short, or is no ONNX model: it has no graph", file_.name());
    if (model.operator_sets.empty())
      throw bad_input("{} is cut short or damaged: it names no operator set", file_.name());
    if (model.ir_version < 0 || model.ir_version > newest_ir_version) {
      throw unsupported("{} has IR version {}; tensorop reads up to {}", file_.name(), model.ir_version,
                        newest_ir_version);
    }
    return model;
  }

  Port port(std::string_view message) {
    count_item();
    Port port;
    fields(message, [&](Field& field) {
      if (field.number() == 1) port.name = field.bytes();
      if (field.number() == 2) read_type(field.bytes(), port);
    });
    return port;
  }

 private:
  template <typename Use>
  void fields(std::string_view message, const Use& use) const {
    for_each_field(message, file_.name(), use);
  }

  // Each costs far more memory than the two bytes that it may take in the file.
  void count_item() {
    if (++items_ > 4 * max_nodes)
      throw bad_input("{} has more than {} nodes, attributes and declared values", file_.name(),
                      4 * max_nodes);
  }

  void add_operator_set(std::string_view message, OperatorSets& sets) const {
    std::string_view domain;
    std::int64_t version = 0;
    fields(message, [&](Field& field) {
      if (field.number() == 1) domain = tidy_domain(field.bytes());
      if (field.number() == 2) version = field.integer();
    });
    if (domain.empty() && (version < 1 || version > newest_operator_set)) {
      throw unsupported("{} is of operator set {}; tensorop has 1 to {}", file_.name(), version,
                        newest_operator_set);
    }
    sets[domain] = version;
  }

  [[nodiscard]] DeclaredExtent extent(std::string_view message) const {
    DeclaredExtent extent;
    fields(message, [&](Field& field) {
      if (field.number() == 2) extent.symbol = field.bytes();
      if (field.number() != 1) return;
      // Some exporters write -1 for any extent.
      if (const std::int64_t size = field.integer(); size >= 0) extent.size = size;
    });
    return extent;
  }

  void read_tensor_type(std::string_view message, Port& port) const {
    fields(message, [&](Field& field) {
      if (field.number() == 1) {
        const std::int64_t type = field.integer();
        port.dtype = from_onnx_type(type);
        if (!port.dtype && type != 0) port.unsupported = onnx_type_name(type);
      }
      if (field.number() != 2) return;
      port.shape.emplace();
      fields(field.bytes(), [&](Field& axis) {
        if (axis.number() == 1) port.shape->push_back(extent(axis.bytes()));
        if (port.shape->size() > max_rank)
          throw bad_input("{}: '{}' has more than {} axes", file_.name(), printable(port.name), max_rank);
      });
    });
  }

  // A sequence holds tensors, and an optional value holds either.
  void read_type(std::string_view message, Port& port) const {
    fields(message, [&](Field& field) {
      const std::uint32_t number = field.number();
      if (number == 1) read_tensor_type(field.bytes(), port);
      if (number == 5) port.unsupported = "map";
      if (number == 8) port.unsupported = "sparse tensor";
      if (number != 4 && number != 9) return;
      if (port.is_sequence || (number == 9 && port.is_optional)) {
        port.unsupported = "nested sequence";
        return;
      }
      (number == 4 ? port.is_sequence : port.is_optional) = true;
      fields(field.bytes(), [&](Field& element) {
        if (element.number() == 1) read_type(element.bytes(), port);
      });
    });
  }

  void add_attribute(std::string_view message, std::string_view owner, int depth, Attributes& attributes) {
    count_item();
    std::string_view name;
    std::int64_t type = 0;
    Attribute attribute;
    Json value;
    Json list = Json::array();
    const auto what = [&] {
      return fmt::format("{}: the tensor in node '{}'", file_.name(), printable(owner));
    };
    fields(message, [&](Field& field) {
      const std::uint32_t number = field.number();
      if (number == 1) name = field.bytes();
      if (number == 2) value = float_json(std::bit_cast<std::uint32_t>(field.real()));
      if (number == 3) value = field.integer();
      if (number == 4) value = field.bytes();
      if (number == 5) attribute.tensor = std::make_shared<OnnxTensor>(file_.tensor(field.bytes(), what()));
      if (number == 6 && depth == max_nesting) {
        throw bad_input("{}: node '{}' nests graphs more than {} deep", file_.name(), printable(owner),
                        max_nesting);
      }
      if (number == 6) attribute.graph = std::make_shared<Graph>(graph(field.bytes(), depth + 1));
      if (number == 7) field.each_fixed32([&](std::uint32_t bits) { list.push_back(float_json(bits)); });
      if (number == 8) field.each_integer([&](std::int64_t entry) { list.push_back(entry); });
      if (number == 9) list.push_back(field.bytes());
      if (number == 20) type = field.integer();
      if (number == 21) attribute.reference = field.bytes();
      if (number == 22)
        attribute.tensor = std::make_shared<OnnxTensor>(file_.sparse_tensor(field.bytes(), what()));
    });
    // Some writers leave out a number that is 0, and text that is empty.
    if (value.is_null() && type == 1) value = 0.0;
    if (value.is_null() && type == 2) value = 0;
    if (value.is_null() && type == 3) value = "";
    if (!attribute.tensor && !attribute.graph && attribute.reference.empty())
      attribute.value = std::make_shared<Json>(std::move(value.is_null() ? list : value));
    attributes[name] = std::move(attribute);
  }

  // PyTorch's exporter lists the modules that it was in, and last the call: "['', 'body', 'body.0',
  // 'linear']".
  void read_module(std::string_view entry, Node& node) const {
    std::string_view key;
    std::string_view scopes;
    fields(entry, [&](Field& field) {
      if (field.number() == 1) key = field.bytes();
      if (field.number() == 2) scopes = field.bytes();
    });
    const std::size_t end = scopes.rfind("', '");
    if (key != "pkg.torch.onnx.name_scopes" || end == std::string_view::npos) return;
    scopes = scopes.substr(0, end);
    node.module = scopes.substr(scopes.rfind('\'') + 1);
  }

  Node node(std::string_view message, int depth) {
    count_item();
    if (++nodes_ > max_nodes) throw bad_input("{} has more than {} nodes", file_.name(), max_nodes);
    Node node{.message = message};
    Names attributes;
    fields(message, [&](Field& field) {
      if (field.number() == 1) node.inputs.push_back(field.bytes());
      if (field.number() == 2) node.outputs.push_back(field.bytes());
      if (field.number() == 3) node.name = field.bytes();
      if (field.number() == 4) node.op_type = field.bytes();
      if (field.number() == 5) attributes.push_back(field.bytes());
      if (field.number() == 7) node.domain = tidy_domain(field.bytes());
      if (field.number() == 8) node.overload = field.bytes();
      if (field.number() == 9) read_module(field.bytes(), node);
    });
    for (const std::string_view attribute : attributes)
      add_attribute(attribute, name_of(node), depth, node.attributes);
    return node;
  }

  OnnxTensor initializer(std::string_view message, bool sparse) {
    count_item();
    const std::string what =
        fmt::format("{}:{}", file_.name(), printable(onnx_tensor_key(message, sparse, file_.name()), 200));
    return sparse ? file_.sparse_tensor(message, what) : file_.tensor(message, what);
  }

  Graph graph(std::string_view message, int depth) {
    Graph graph{message};
    fields(message, [&](Field& field) {
      const std::uint32_t number = field.number();
      if (number == 1) graph.nodes.push_back(node(field.bytes(), depth));
      if (number == 5 || number == 15) graph.initializers.push_back(initializer(field.bytes(), number == 15));
      if (number == 11) graph.inputs.push_back(port(field.bytes()));
      if (number == 12) graph.outputs.push_back(port(field.bytes()));
    });
    return graph;
  }

  void add_function(std::string_view message, Model& model) {
    count_item();
    Function function{message};
    FunctionKey key;
    fields(message, [&](Field& field) {
      if (field.number() == 1) std::get<1>(key) = field.bytes();
      if (field.number() == 4) function.inputs.push_back(field.bytes());
      if (field.number() == 5) function.outputs.push_back(field.bytes());
      if (field.number() == 7) function.nodes.push_back(node(field.bytes(), 0));
      if (field.number() == 9) add_operator_set(field.bytes(), function.operator_sets);
      if (field.number() == 10) std::get<0>(key) = tidy_domain(field.bytes());
      if (field.number() == 11) add_attribute(field.bytes(), std::get<1>(key), 0, function.defaults);
      if (field.number() == 13) std::get<2>(key) = field.bytes();
    });
    model.functions[key] = std::move(function);
  }

  OnnxFile& file_;
  std::int64_t nodes_ = 0;
  std::int64_t items_ = 0;
};

}  // namespace

Model parse_model(OnnxFile& file) {
  return Parser(file).model();
}

Port parse_port(OnnxFile& file, std::string_view message) {
  return Parser(file).port(message);
}

std::string_view name_of(const Node& node) {
  if (!node.name.empty()) return node.name;
  const auto named = std::ranges::find_if_not(node.outputs, &std::string_view::empty);
  return named == node.outputs.end() ? node.op_type : *named;
}

}  // namespace tensorop::onnx
