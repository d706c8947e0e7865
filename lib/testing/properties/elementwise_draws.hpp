#pragma once

#include <vector>

#include "ops/schema.hpp"
#include "testing/properties/draws.hpp"

namespace tensorop {

bool is_elementwise(const OperatorSchema& schema);

/// Draws the operator's types and parameters. Without `wide`, no type has 64 bits.
ShapeDrawer elementwise_calls(const OperatorSchema& schema, Generator& generator, bool wide);

/// A theme for the ways that inputs broadcast, with any operator of several inputs.
ShapeDrawer broadcasts(Generator& generator);

}  // namespace tensorop
