#pragma once

// A model as its file has it: values go by name, and functions are still calls. Text points into the file.

#include <map>

#include "io/formats/onnx_tensor.hpp"
#include "model/model.hpp"

namespace tensorop::onnx {

using Names = std::vector<std::string_view>;
/// The version of each domain. ONNX's own is "".
using OperatorSets = std::map<std::string_view, std::int64_t>;

struct Graph;

/// Holds one of a value, a tensor, a graph and a reference.
struct Attribute {
  std::shared_ptr<const Json> value;
  std::shared_ptr<const OnnxTensor> tensor;
  std::shared_ptr<const Graph> graph;
  std::string_view reference;  ///< Inside a function, the caller's attribute that this stands for.
};
using Attributes = std::map<std::string_view, Attribute>;

struct Node {
  std::string_view name;
  std::string_view op_type;
  std::string_view domain;
  std::string_view overload;
  Names inputs;
  Names outputs;
  Attributes attributes;
  std::string module;
  std::string_view message;
};

struct Graph {
  std::string_view message;
  std::vector<Node> nodes;
  std::vector<OnnxTensor> initializers;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

struct Function {
  std::string_view message;
  Names inputs;
  Names outputs;
  Attributes defaults;
  std::vector<Node> nodes;
  OperatorSets operator_sets;
};

/// A function's domain, name and overload.
using FunctionKey = std::tuple<std::string_view, std::string_view, std::string_view>;

/// Of the function that the node would call.
inline FunctionKey function_key(const Node& node) {
  return {node.domain, node.op_type, node.overload};
}

struct Model {
  std::int64_t ir_version = 0;
  std::string producer;
  OperatorSets operator_sets;
  Graph graph;
  std::map<FunctionKey, Function> functions;
};

/// Throws `bad_input` for damage, and for more than model.hpp's limits.
Model parse_model(OnnxFile& file);

/// What a ValueInfoProto declares.
Port parse_port(OnnxFile& file, std::string_view message);

/// The node's name, or else its first output's.
std::string_view name_of(const Node& node);

}  // namespace tensorop::onnx
