#pragma once

#include "editing/float_plan.hpp"
#include "editing/model_writer.hpp"

namespace tensorop {

/// The writer's model as the plan has it. Graphs keep the types of their inputs and outputs, a constant that
/// only narrow nodes read is stored narrow, and a function gets a copy for each other way in which it is
/// used.
ProtoMessage narrowed_file(ModelWriter& writer, const FloatPlan& plan);

/// Throws `unsupported` for a file that cannot be rewritten so.
void require_narrowable(const ModelFile& file, DType type);

}  // namespace tensorop
