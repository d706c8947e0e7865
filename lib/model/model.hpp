#pragma once

// An ONNX model, checked and ready to run: its functions are inlined, its nodes are in an order that runs,
// and each value has a slot that no other in the model shares.

#include <filesystem>
#include <map>
#include <optional>

#include "io/source.hpp"
#include "ops/schema.hpp"
#include "tensor/error.hpp"
#include "tensor/json.hpp"

namespace tensorop {

/// With every function inlined.
inline constexpr std::int64_t max_nodes = 1'000'000;
/// Of subgraphs and calls of functions, together.
inline constexpr int max_nesting = 64;

/// Those of ONNX 1.23. What a later one changes cannot be known.
inline constexpr std::int64_t newest_operator_set = 28;
inline constexpr std::int64_t newest_ir_version = 14;

/// An index into Model::values.
using Slot = int;
/// An optional input or output that is left out.
inline constexpr Slot no_slot = -1;

/// With neither, any extent will do.
struct DeclaredExtent {
  std::optional<std::int64_t> size;
  std::string symbol;
};

/// Whether a shape has the rank, and the fixed extents.
bool fits_declared(std::span<const DeclaredExtent> declared, const Shape& shape);

/// An input or an output of a graph, with as much of its type as is declared.
struct Port {
  std::string name;
  Slot slot = no_slot;
  std::optional<DType> dtype;
  std::optional<std::vector<DeclaredExtent>> shape;
  std::string unsupported;   ///< Its type, if that is out of scope.
  bool is_sequence = false;  ///< If so, the type and the shape are its elements'.
  bool is_optional = false;
};

/// "f32 batchx3x224x224" would not read, so a shape with symbols is "f32 [batch, 3, 224, 224]".
std::string describe(const Port& port);

struct Call;
struct Graph;

struct Node {
  enum class Kind { operation, constant, branch, loop, scan, sequence_map, sequence, composite };

  std::string name;    ///< Unique in the model.
  std::string module;  ///< The path of the module that it came from, where the file has one.
  std::string op_type;
  std::string domain;
  std::int64_t operator_set = 0;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::map<std::string, std::shared_ptr<const Json>> attributes;
  std::map<std::string, TensorSource> tensors;
  std::map<std::string, std::shared_ptr<const Graph>> graphs;

  Kind kind = Kind::operation;
  const OperatorSchema* schema = nullptr;  ///< Of an operation that tensorop has.
  std::string unsupported;                 ///< Why no device can run it: "the operator com.acme.Fold".
  bool in_subgraph = false;
  bool is_added = false;        ///< Whether it is a cast between float types that the file does not have.
  std::vector<Slot> captures;   ///< The outer values that its subgraphs read.
  std::vector<Slot> last_uses;  ///< Its own graph's values that no later node needs.

  /// In a fused model: its call, without inputs, in place of attributes; and the nodes that it stands for.
  std::shared_ptr<const Call> prepared;
  std::vector<std::string> members;

  /// "Conv", or "com.microsoft.QGemm".
  [[nodiscard]] std::string full_type() const { return domain.empty() ? op_type : domain + "." + op_type; }
};

/// "node 'stem' (Conv)", or "node 'node_3' (MatMul, in body.0.query)".
std::string describe(const Node& node);

struct Graph {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Node> nodes;
};

struct ValueInfo {
  std::string name;
  std::optional<TensorSource> initializer;
  std::string unsupported;  ///< Its type, if that is known to be out of scope.
  bool in_subgraph = false;
  /// Whether ONNX defines only its type and shape, so that another runtime's values for it mean nothing.
  bool has_any_values = false;
  bool is_internal = false;  ///< Whether the file has no such value, as it has none that fusion makes.
  bool is_rounded = false;  ///< Whether it is an input that was stored in a coarser type than it is declared.
};

struct Model {
  std::string path;
  std::vector<std::filesystem::path> files;  ///< With those of its external data.
  std::string producer;
  std::map<std::string, std::int64_t> operator_sets;  ///< By domain; ONNX's own is "".
  std::vector<ValueInfo> values;
  Graph graph;
  std::map<std::string, Slot> slots;  ///< Of the main graph's values.

  /// The inputs that have no initialiser to stand in for them.
  [[nodiscard]] std::vector<Port> required_inputs() const;
  /// Throws `bad_input`, with the nearest name, if the main graph has no such value.
  [[nodiscard]] Slot slot_of(const std::string& name) const;
};

/// Reads no tensor's data. Throws `bad_input` for a model that is damaged or beyond the limits.
Model load_model(const std::filesystem::path& path);

/// Whether a command's argument is meant as a model.
bool names_a_model(const std::string& text);

/// Each node, followed by those of its subgraphs.
std::vector<const Node*> all_nodes(const Graph& graph);

/// For each slot, the node that makes it; null for an input or an initialiser.
std::vector<const Node*> makers_in(const Model& model);

/// Something that no device can run, and the nodes that have it.
struct UnsupportedNodes {
  std::string what;
  std::vector<std::string> nodes;
};
std::vector<UnsupportedNodes> unsupported_nodes_in(const Model& model);
/// "the operator Fold, in 3 nodes such as 'fold_1'".
std::string describe(const UnsupportedNodes& group);
/// Throws `unsupported`, with all that no device can run.
void require_runnable(const Model& model);

}  // namespace tensorop
