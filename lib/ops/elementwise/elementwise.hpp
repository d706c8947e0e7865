#pragma once

// What the files of element-wise operators share.

#include <string>
#include <vector>

#include "families/map/problem.hpp"
#include "ops/common.hpp"

namespace tensorop {

/// Whether the default tolerance allows for rounding.
enum class Accuracy { exact, rounded };

/// A formula by the name that it has in the kernels' table and in the reference, of inputs that broadcast.
struct MapCall {
  std::string formula;
  std::vector<TensorInfo> inputs;
  TensorInfo output;
  std::vector<Constant> constants;

  [[nodiscard]] MapProblem problem() const { return map_problem(formula, inputs, output, constants); }
  /// The reference's answer for operands that have equally many elements.
  [[nodiscard]] reference::Answer applied_to(std::span<const Tensor> operands) const;
};

/// Completes an operation with that formula as its lowering and as its reference.
void define_map(Operation& operation, const MapCall& call, Accuracy accuracy);

/// The formula that casts. With `wraps`, a float goes to an integer of up to 16 bits by way of i32.
std::string cast_formula(DType from, DType to, bool wraps);
/// A cast as those parameters ask for it.
MapCall cast_call(const Params& params, const TensorInfo& input, DType to);
std::vector<ParamSchema> cast_params();
ParamSchema saturate_param();
/// The size that a result of a narrow float type is limited to, by that parameter.
Constant saturation_limit(const Params& params, DType type);

/// A number as a constant of the float type that `data` is computed in.
Constant real_constant(DType data, double number);

std::vector<DType> integer_types();
/// The floats and the signed integers.
std::vector<DType> signed_types();

/// An operator on one input, whose formula has the same name and takes its parameters, all numbers, in order.
OperatorSchema unary(std::string name, std::string summary, std::vector<DType> types = float_types(),
                     Accuracy accuracy = Accuracy::rounded, std::vector<ParamSchema> params = {});

/// The schema with another way of defining it.
OperatorSchema defined_by(void (*define)(Params&, Operation&), OperatorSchema schema);

}  // namespace tensorop
