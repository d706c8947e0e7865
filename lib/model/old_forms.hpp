#pragma once

// Where an operator set had a node in another form than today's. An attribute that has become an input needs
// nothing here, since either is the parameter of that name.

#include <nlohmann/json.hpp>

#include "model/call.hpp"

namespace tensorop {

/// A node's attributes, and its inputs in ONNX's places.
struct Form {
  const OperatorSchema* schema = nullptr;
  Json params;
  std::vector<Held> inputs;
  std::optional<Shape> node_shape;  ///< As in Call.
};

/// "Resize" for "Upsample".
std::string_view current_name(std::string_view op_type);

/// Changes the form to today's, with the same result. Moves no data.
void bring_up_to_date(const Node& node, Form& form);

}  // namespace tensorop
