#include "families/map/problem.hpp"
#include "ops/elementwise/elementwise.hpp"
#include "ops/operators.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

MapCall map_call_of(const Operation& operation, std::string formula, DType result) {
  return {std::move(formula), operation.inputs, {result, broadcast_shape(operation.inputs)}};
}

MapCall on_one_type(const Operation& operation, std::string formula) {
  require_one_type(operation.inputs);
  return map_call_of(operation, std::move(formula), operation.inputs[0].dtype);
}

void define_arithmetic(Params& /*params*/, Operation& operation) {
  define_map(operation, on_one_type(operation, operation.name), Accuracy::rounded);
}

void define_selection(Params& /*params*/, Operation& operation) {
  define_map(operation, on_one_type(operation, operation.name), Accuracy::exact);
}

void define_comparison(Params& /*params*/, Operation& operation) {
  require_one_type(operation.inputs);
  define_map(operation, map_call_of(operation, operation.name, DType::boolean), Accuracy::exact);
}

void define_sum(Params& /*params*/, Operation& operation) {
  MapCall call = on_one_type(operation, operation.name);
  const std::int64_t terms = std::ssize(operation.inputs);
  if (operation.name == "mean") call.constants = {real_constant(call.output.dtype, terms)};
  define_map(operation, call, Accuracy::rounded);
  operation.sum_length = terms;
  operation.flops = saturating_product(operation.flops, terms);
}

void define_pow(Params& /*params*/, Operation& operation) {
  const DType exponent = operation.inputs[1].dtype;
  if (exponent == DType::boolean) throw bad_input("input 'b' is bool; wanted a float or an integer");
  define_map(operation, map_call_of(operation, "pow", operation.inputs[0].dtype), Accuracy::rounded);
  operation.error.rounds_floats_to_integers = is_float(exponent);
}

void define_mod(Params& params, Operation& operation) {
  define_map(operation, on_one_type(operation, params.flag("fmod") ? "fmod" : "mod"), Accuracy::rounded);
}

void define_shift(Params& params, Operation& operation) {
  const bool left = params.text("direction") == "LEFT";
  define_map(operation, on_one_type(operation, left ? "shift_left" : "shift_right"), Accuracy::exact);
}

void define_where(Params& /*params*/, Operation& operation) {
  const DType condition = operation.inputs[0].dtype;
  if (condition != DType::boolean)
    throw bad_input("input 'condition' is {}; wanted bool", name_of(condition));
  require_one_type(std::span(operation.inputs).subspan(1));
  define_map(operation, map_call_of(operation, "where", operation.inputs[1].dtype), Accuracy::exact);
}

/// An operator on two inputs that broadcast.
OperatorSchema binary(std::string name, std::string summary, std::vector<DType> types = numeric_types(),
                      void (*define)(Params&, Operation&) = define_arithmetic) {
  return {.name = std::move(name),
          .group = "Broadcasting",
          .summary = std::move(summary),
          .inputs = {{"a", "The first operand"}, {"b", "The second, of the same type; the shapes broadcast"}},
          .outputs = {{"y", define == define_comparison ? "bool, of the broadcast shape"
                                                        : "Of the broadcast shape"}},
          .types = std::move(types),
          .example = {.inputs = {"rand:{T}:4x6", "rand:{T}:6"}},
          .define = define};
}

OperatorSchema variadic(std::string name, std::string summary, std::vector<DType> types,
                        void (*define)(Params&, Operation&)) {
  OperatorSchema schema = binary(std::move(name), std::move(summary), std::move(types), define);
  schema.inputs = {{.name = "x", .help = "One or more, of one type; the shapes broadcast", .repeats = true}};
  return schema;
}

OperatorSchema pow() {
  OperatorSchema schema = binary("pow", "a to the power of b, in a's type", numeric_types(), define_pow);
  schema.inputs = {{"a", "The base"}, {"b", "The exponent, of any numeric type; the shapes broadcast"}};
  schema.example.inputs[1] = "rand:i32:6:0..4";
  return schema;
}

OperatorSchema mod() {
  OperatorSchema schema = binary("mod", "The remainder of a / b", numeric_types(), define_mod);
  schema.params = {
      {"fmod", ParamKind::flag, "0", "Whether it has a's sign, as in C, and not b's, as in Python"}};
  return schema;
}

OperatorSchema bit_shift() {
  OperatorSchema schema = binary("bit_shift", "a shifted by b bits; to the right, a sign is extended",
                                 integer_types(), define_shift);
  schema.params = {{.name = "direction",
                    .kind = ParamKind::choice,
                    .help = "Which way. An amount that is negative or too large shifts every bit out",
                    .required = true,
                    .choices = {"LEFT", "RIGHT"}}};
  schema.example = {{"rand:{T}:4x6", "rand:{T}:6:0..7"}, {"direction=RIGHT"}};
  return schema;
}

OperatorSchema where() {
  OperatorSchema schema =
      binary("where", "a where the condition holds, and otherwise b", every_type(), define_where);
  schema.inputs.insert(schema.inputs.begin(), {"condition", "bool; the types listed are those of a and b"});
  schema.example.inputs.insert(schema.example.inputs.begin(), "rand:bool:4x1");
  return schema;
}

}  // namespace

std::vector<OperatorSchema> broadcasting_operators() {
  const std::vector<DType> only_bool{DType::boolean};
  return {
      binary("add", "a + b; integers wrap"),
      binary("sub", "a - b; integers wrap"),
      binary("mul", "a * b; integers wrap"),
      binary("div", "a / b; integers truncate, and give 0 where b is 0"),
      pow(),
      mod(),
      binary("absdiff", "The absolute difference; integers saturate"),
      variadic("min", "The least of the inputs; NaN wins", numeric_types(), define_selection),
      variadic("max", "The greatest of the inputs; NaN wins", numeric_types(), define_selection),
      variadic("sum", "The sum of the inputs", float_types(), define_sum),
      variadic("mean", "The mean of the inputs", float_types(), define_sum),
      binary("and", "Logical and", only_bool, define_comparison),
      binary("or", "Logical or", only_bool, define_comparison),
      binary("xor", "Logical exclusive or", only_bool, define_comparison),
      binary("bitwise_and", "And, bit by bit", integer_types(), define_selection),
      binary("bitwise_or", "Or, bit by bit", integer_types(), define_selection),
      binary("bitwise_xor", "Exclusive or, bit by bit", integer_types(), define_selection),
      bit_shift(),
      binary("equal", "a == b", every_type(), define_comparison),
      binary("less", "a < b", numeric_types(), define_comparison),
      binary("less_or_equal", "a <= b", numeric_types(), define_comparison),
      binary("greater", "a > b", numeric_types(), define_comparison),
      binary("greater_or_equal", "a >= b", numeric_types(), define_comparison),
      where(),
  };
}

}  // namespace tensorop
