#pragma once

// A node on its way to an operation, and the changes that bring it there. No change moves data.

#include <nlohmann/json.hpp>

#include "model/call.hpp"

namespace tensorop {

/// A node's attributes, and its inputs in ONNX's places.
struct Form {
  const OperatorSchema* schema = nullptr;
  Json params;
  std::vector<ModelValue> inputs;
  int outputs = 0;  ///< Up to the last that is named.
  std::vector<Slot> output_slots;
  std::optional<Shape> node_shape;  ///< As in Call.

  [[nodiscard]] bool has_input(std::size_t place) const {
    return place < inputs.size() && !inputs[place].is_absent();
  }
  /// Throws `bad_input` for one that is missing.
  [[nodiscard]] const TensorInfo& info(std::size_t place) const;
  void view_as(std::size_t place, const Shape& shape);

  /// Null if the attribute is not given.
  [[nodiscard]] Json attribute(const char* name) const { return params.value(name, Json()); }
  /// An attribute that is a list of integers; empty if it is not given.
  [[nodiscard]] Shape integers(const char* name) const;
  /// Removes an attribute, and gives its value.
  std::int64_t take_integer(const char* name, std::int64_t otherwise);
  void default_to(const char* name, const Json& value);
  /// The values of an input that is a short list of integers, if it is given and has its data.
  [[nodiscard]] std::optional<Shape> input_integers(std::size_t place) const;
};

struct Rewrite {
  std::vector<std::string_view> op_types;  ///< With the domain, if that is not ONNX's.
  std::function<void(Form&)> change;
  std::int64_t before = INT64_MAX;  ///< The first operator set that no longer needs it.
  /// Those that it reads, and that the schema lacks or has other choices for.
  std::vector<std::string_view> attributes;
};

/// Where an operator set had a node in another form than today's. An attribute that has become an input needs
/// nothing there, since either is the parameter of that name.
const std::vector<Rewrite>& old_forms();

/// What ONNX's text leaves open or forbids, and ONNX Runtime runs. A model gets ONNX Runtime's result, where
/// an operator that is called by name keeps its own rule or its refusal.
const std::vector<Rewrite>& runtime_forms();

/// Those of both lists that apply to the node, in the order in which they do.
std::vector<const Rewrite*> rewrites_for(const Node& node);

/// "Resize" for "Upsample".
std::string_view current_name(std::string_view op_type);

}  // namespace tensorop
