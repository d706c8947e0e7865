#pragma once

// Running a model's f32 nodes in a 16-bit type.

#include "model/placement.hpp"

namespace tensorop {

/// The same operation with `type` for each f32 input. Nothing for bookkeeping, where there is no such input,
/// and where the operator or a parameter's value needs f32.
std::optional<Operation> narrowed(const Call& call, DType type);

/// The value in another float type, or itself if it is not of the type `from`.
Value converted(Placement& placement, const Value& value, DType from, DType to);

}  // namespace tensorop
