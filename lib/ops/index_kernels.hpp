#pragma once

// For operators that lower to the generate family, and those that take indices.

#include <string>
#include <vector>

#include "families/generate/problem.hpp"
#include "ops/common.hpp"

namespace tensorop {

/// Sets `lower` to steps that are already worked out.
void lower_to_steps(Operation& operation, Lowering lowering);

/// Adds a step that writes a new temporary, and returns that.
ValueId add_generated(Lowering& lowering, const GenerateProblem& problem, std::vector<ValueId> reads);

/// Adds a step that fills a new temporary with one value, and returns that.
ValueId add_filled(Lowering& lowering, const TensorInfo& info, Bits value);

/// Refuses an input that is not i32 or i64.
const TensorInfo& index_input(const Operation& operation, int input, std::string_view name);

/// Adds the precondition that an input's values are `valid`, which is a range, and notes that they are
/// positions. `why` ends the message: "since axis 0 has the extent 4".
void require_within(Operation& operation, int input, std::string name, const ValidValues& valid,
                    std::string why);

/// The same for positions on an axis of the first input, in one column of the indices.
void require_on_axis(Operation& operation, std::size_t axis, std::int64_t column = 0,
                     std::int64_t columns = 1);

/// The flat position that each tuple of the second input names among `extents`, and its type. A tuple of one
/// is its own position, and may then count from the end.
std::pair<ValueId, DType> add_tuple_places(Lowering& lowering, const TensorInfo& indices,
                                           const Shape& extents);

/// The lists as one, under a heading.
std::vector<OperatorSchema> in_group(const std::string& group,
                                     std::initializer_list<std::vector<OperatorSchema>> lists);

/// A parameter that ONNX has as the input at `place`.
ParamSchema input_param(int place, const ParamSchema& param);

/// The parameter `dtype`, or else `fallback`; one of `allowed`.
DType result_type(const Params& params, DType fallback, const std::vector<DType>& allowed);

}  // namespace tensorop
