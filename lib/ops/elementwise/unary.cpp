#include "families/map/problem.hpp"
#include "ops/elementwise/elementwise.hpp"
#include "ops/operators.hpp"

namespace tensorop {
namespace {

constexpr Accuracy exact = Accuracy::exact;

void define_test(Params& params, Operation& operation) {
  MapCall call{operation.name, operation.inputs, {DType::boolean, operation.inputs[0].shape}};
  if (operation.name == "is_inf") {
    for (const char* side : {"detect_positive", "detect_negative"})
      call.constants.push_back({DType::boolean, params.flag(side) ? 1U : 0U});
  }
  define_map(operation, call, exact);
}

OperatorSchema test(std::string name, std::string summary, std::vector<ParamSchema> params = {}) {
  OperatorSchema schema = unary(std::move(name), std::move(summary), float_types(), exact, std::move(params));
  schema.outputs = {{"y", "bool, of the same shape"}};
  return defined_by(define_test, std::move(schema));
}

/// For a function that is not defined on all of -1 to 1.
OperatorSchema with_example_in(const std::string& bounds, OperatorSchema schema) {
  schema.example.inputs[0] += ":" + bounds;
  return schema;
}

}  // namespace

std::vector<OperatorSchema> unary_operators() {
  return {
      unary("abs", "The absolute value; the least signed integer stays as it is", numeric_types(), exact),
      unary("neg", "The opposite; integers wrap", signed_types(), exact),
      unary("sign", "-1, 0 or 1; NaN stays", numeric_types(), exact),
      unary("ceil", "Rounds up", float_types(), exact),
      unary("floor", "Rounds down", float_types(), exact),
      unary("round", "Rounds to the nearest integer, and a half to the even one", float_types(), exact),
      with_example_in("0..9", unary("sqrt", "The square root")),
      with_example_in("0..9", unary("rsqrt", "1 / sqrt(x)")),
      unary("reciprocal", "1 / x"),
      unary("exp", "e to the power of x"),
      with_example_in("0..9", unary("log", "The natural logarithm")),
      unary("sin", "The sine, of radians"),
      unary("cos", "The cosine, of radians"),
      unary("tan", "The tangent, of radians"),
      unary("asin", "The inverse sine"),
      unary("acos", "The inverse cosine"),
      unary("atan", "The inverse tangent"),
      unary("sinh", "The hyperbolic sine"),
      unary("cosh", "The hyperbolic cosine"),
      unary("tanh", "The hyperbolic tangent"),
      unary("asinh", "The inverse hyperbolic sine"),
      with_example_in("1..9", unary("acosh", "The inverse hyperbolic cosine")),
      unary("atanh", "The inverse hyperbolic tangent"),
      unary("erf", "The error function"),
      test("is_nan", "Whether x is NaN"),
      test("is_inf", "Whether x is infinite",
           {{"detect_negative", ParamKind::flag, "1", "Whether -inf counts"},
            {"detect_positive", ParamKind::flag, "1", "Whether +inf counts"}}),
      unary("not", "Logical not", {DType::boolean}, exact),
      unary("bitwise_not", "Flips every bit", integer_types(), exact),
  };
}

}  // namespace tensorop
