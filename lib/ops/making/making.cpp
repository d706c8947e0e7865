// Operators that make a tensor from parameters and shapes, or pass one on.

#include <algorithm>
#include <cmath>

#include "families/map/formulas.hpp"
#include "ops/elementwise/elementwise.hpp"
#include "ops/index_kernels.hpp"
#include "ops/operators.hpp"
#include "reference/tabulate.hpp"

namespace tensorop {
namespace {

// For an output whose elements follow from their index alone.
template <typename Element>
void define_made(Operation& operation, Problem problem, const Element& element) {
  count_bytes(operation, 0);
  lower_to_steps(operation, {{step_on(std::move(problem), 0, 1)}});
  operation.reference = [type = operation.outputs[0].dtype, element](std::span<const Tensor>, int,
                                                                     Range range) {
    return reference::tabulate(type, range, element);
  };
}

void define_table(Operation& operation, const Shape& values, Shape shape) {
  set_output(operation, 0, {DType::i64, std::move(shape)});
  define_made(operation, TableProblem{values}, [values](std::int64_t i) -> Bits { return values[i]; });
}

void define_shape(Params& params, Operation& operation) {
  const Shape& shape = operation.inputs[0].shape;
  const std::int64_t rank = std::ssize(shape);
  const auto clamped = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t start = clamped(params.integer("start"));
  const std::int64_t end = std::max(start, params.has("end") ? clamped(params.integer("end")) : rank);
  define_table(operation, {shape.begin() + start, shape.begin() + end}, {end - start});
}

void define_size(Params& /*params*/, Operation& operation) {
  define_table(operation, {operation.inputs[0].elements()}, {});
}

void define_constant_of_shape(Params& params, Operation& operation) {
  if (params.has("input") == params.has("shape"))
    throw bad_input("wanted the extents as one of the parameters 'shape' and 'input'");
  const DType type = params.type("dtype");
  set_output(operation, 0, {type, params.integers(params.has("input") ? "input" : "shape", {.least = 0})});
  const Bits value = params.element("value", type);
  define_made(operation, FillProblem{operation.outputs[0], value}, [value](std::int64_t) { return value; });
}

void define_integer_range(const Params& params, DType type, Operation& operation) {
  const auto given = [&](std::string_view name) {
    const Bits bits = params.element(name, type);
    return is_signed_integer(type) ? static_cast<Bits>(to_signed(type, bits)) : bits;
  };
  const Bits first = given("start");
  const Bits step = given("delta");
  const bool falls = is_signed_integer(type) && static_cast<std::int64_t>(step) < 0;
  // As distances from the type's lowest value, so that no difference overflows.
  const auto lowest = static_cast<Bits>(lowest_of(type));
  const Bits low = (falls ? given("limit") : first) - lowest;
  const Bits high = (falls ? first : given("limit")) - lowest;
  const Bits count = high > low ? (high - low - 1) / (falls ? -step : step) + 1 : 0;
  set_output(operation, 0, {type, {static_cast<std::int64_t>(std::min<Bits>(count, INT64_MAX))}});
  define_made(operation,
              GenerateProblem{.kernel = "range",
                              .output = operation.outputs[0],
                              .elements = {{"start", first}, {"delta", step}},
                              .chunk_bytes = 16},
              [=](std::int64_t i) { return first + static_cast<Bits>(i) * step; });
}

void define_float_range(const Params& params, DType type, Operation& operation) {
  const auto given = [&](std::string_view name) {
    const double value = to_double(type, params.element(name, type));
    if (!std::isfinite(value)) throw bad_input("parameter '{}' is {}; wanted a finite number", name, value);
    return value;
  };
  const double start = given("start");
  const double delta = given("delta");
  const double count = std::clamp(std::ceil((given("limit") - start) / delta), 0.0, 0x1p62);
  set_output(operation, 0, {type, {static_cast<std::int64_t>(count)}});
  operation.sum_length = 2;
  const DType real = computed_type(type);
  const GenerateProblem problem{
      .kernel = "range",
      .output = operation.outputs[0],
      .elements = {{"start", float_bits(real, start)}, {"delta", float_bits(real, delta)}},
      .computes_in = real,
      .chunk_bytes = 16};
  define_made(operation, problem, [=](std::int64_t i) {
    using reference::Estimate;
    const auto steps = static_cast<double>(i);
    Estimate value = Estimate(start) + reference::step(steps, {}) * delta;
    // Other tools add the step again and again.
    value.loss.textbook += std::min(steps, reference::most_forgiven) *
                           reference::rounding(std::max(std::abs(start), std::abs(value.value)));
    return value;
  });
}

void define_range(Params& params, Operation& operation) {
  const bool whole = params.is_written_whole("start") && params.is_written_whole("limit") &&
                     params.is_written_whole("delta");
  const DType type = result_type(params, whole ? DType::i64 : DType::f32, numeric_types());
  if (to_double(type, params.element("delta", type)) == 0)
    throw bad_input("parameter 'delta' is 0 in {}; wanted a step that moves", name_of(type));
  (is_float(type) ? define_float_range : define_integer_range)(params, type, operation);
}

void define_eye_like(Params& params, Operation& operation) {
  const TensorInfo& like = operation.inputs[0];
  if (like.rank() != 2) throw bad_input("the input is {}; wanted a matrix", describe(like));
  const DType type = result_type(params, like.dtype, every_type());
  set_output(operation, 0, {type, like.shape});
  const std::int64_t columns = like.shape[1];
  const std::int64_t k = std::clamp(params.integer("k"), -like.shape[0], columns);
  const Bits one = one_of_type(type);
  const GenerateProblem problem{.kernel = "band",
                                .output = {piece_type(size_of(type)), like.shape},
                                .extents = {{"rows", like.shape[0]}, {"columns", columns}},
                                .numbers = {{"least", k}, {"most", k}},
                                .elements = {{"one", one}},
                                .chunk_bytes = 16};
  define_made(operation, problem, [=](std::int64_t i) { return i % columns - i / columns == k ? one : 0; });
}

// The first output has the input's bytes, and a second is all true.
void pass_on(Operation& operation, DType type, DType mask = DType::boolean) {
  const TensorInfo& input = operation.inputs[0];
  set_output(operation, 0, {type, input.shape});
  Lowering lowering{{step_on(strided_copy(input, {input.elements()}, {1}), 1, 1)}};
  if (operation.outputs.size() > 1) {
    set_output(operation, 1, {mask, input.shape});
    lowering.steps.push_back(
        {FillProblem{operation.outputs[1], one_of_type(mask)}, {}, {ValueId::output(1)}});
  }
  count_bytes(operation, input.bytes());
  operation.only_reshapes = type == input.dtype && operation.outputs.size() == 1;
  lower_to_steps(operation, lowering);
  operation.reference = [type, mask](std::span<const Tensor> inputs, int output, Range range) {
    return reference::tabulate(output == 0 ? type : mask, range, [&](std::int64_t i) {
      return output == 0 ? inputs[0].bits(i) : one_of_type(mask);
    });
  };
}

void define_identity(Params& /*params*/, Operation& operation) {
  pass_on(operation, operation.inputs[0].dtype);
}

void define_dropout(Params& params, Operation& operation) {
  if (params.flag("training_mode") && params.real("ratio") != 0)
    throw unsupported("parameter 'training_mode' is 1 and 'ratio' is not 0; training is out of scope");
  const DType type = operation.inputs[0].dtype;
  pass_on(operation, type, params.flag("float_mask") ? type : DType::boolean);
}

void define_bit_cast(Params& params, Operation& operation) {
  const DType from = operation.inputs[0].dtype;
  const DType to = params.type("to");
  if (width_of(to) != width_of(from)) {
    throw bad_input("parameter 'to' is {}; wanted a type of {} bits, as the input's {} has", name_of(to),
                    width_of(from), name_of(from));
  }
  if (to == DType::boolean && from != to)
    require_within(operation, 0, "x", {ValidValues::Kind::within, 0, 1}, "since no other byte is a bool");
  pass_on(operation, to);
}

void define_cast_like(Params& params, Operation& operation) {
  const TensorInfo like = operation.inputs[1];
  operation.inputs.pop_back();
  const TensorInfo input = operation.inputs[0];
  define_map(operation, cast_call(params, input, like.dtype), Accuracy::exact);
  operation.inputs.push_back(like);
  operation.reference = [cast = operation.reference](std::span<const Tensor> inputs, int output,
                                                     Range range) {
    return cast(inputs.first(1), output, range);
  };
}

std::vector<OperatorSchema> from_shapes() {
  const TensorSchema measured{"x", "Only its shape is used"};
  return {{.name = "shape",
           .summary = "The input's extents",
           .inputs = {measured},
           .outputs = {{"extents", "i64, along one axis"}},
           .params = {{"start", ParamKind::integer, "0", "The first axis; negative counts from the end"},
                      {"end", ParamKind::integer, "", "The axis to stop before; by default the rank"}},
           .types = storable_types(),
           .example = {{"rand:{T}:2x3x4"}},
           .define = define_shape,
           .only_moves = true},
          {.name = "size",
           .summary = "The number of elements",
           .inputs = {measured},
           .outputs = {{"count", "An i64 scalar"}},
           .types = storable_types(),
           .example = {{"rand:{T}:2x3x4"}},
           .define = define_size,
           .only_moves = true},
          {.name = "range",
           .summary = "start, start + delta, ... up to but without limit",
           .outputs = {{"y", "Along one axis"}},
           .params = {input_param(0, {"start", ParamKind::element, "0", "The first value"}),
                      input_param(1, {"limit", ParamKind::element, "", "The value to stop before", true}),
                      input_param(2, {"delta", ParamKind::element, "1", "The step, not 0"}),
                      {"dtype", ParamKind::type, "",
                       "By default i64 if all three are written as integers, else f32"},
                      {"stash_type", ParamKind::type, "", "No effect: 16-bit floats are computed in f32"}},
           .types = numeric_types(),
           .example = {{}, {"start=3", "limit=60", "delta=2", "dtype={T}"}},
           .define = define_range},
          {.name = "constant_of_shape",
           .summary = "One value everywhere",
           .outputs = {{"y", "Of that shape"}},
           .params = {{"shape", ParamKind::integers, "", "The extents"},
                      input_param(0, {"input", ParamKind::integers, "", "ONNX's name for `shape`"}),
                      {"value", ParamKind::element, "0", "The value"},
                      {"dtype", ParamKind::type, "f32", "Its type"}},
           .types = storable_types(),
           .example = {{}, {"shape=3,7", "value=1", "dtype={T}"}},
           .define = define_constant_of_shape,
           .only_moves = true},
          {.name = "eye_like",
           .summary = "Ones on a diagonal, and zeros elsewhere",
           .inputs = {{"x", "A matrix, of which only the shape and type are used"}},
           .outputs = {{"y", "Of the same shape"}},
           .params = {{"dtype", ParamKind::type, "", "By default the input's"},
                      {"k", ParamKind::integer, "0", "The diagonal; a positive one is above the main one"}},
           .types = every_type(),
           .example = {{"rand:{T}:4x5"}, {"k=1"}},
           .define = define_eye_like,
           .only_moves = true}};
}

std::vector<OperatorSchema> passing_on() {
  const TensorSchema any{"x", "Any shape"};
  const TensorSchema same{"y", "Of the same shape"};
  return {{.name = "identity",
           .summary = "The input as it is",
           .inputs = {any},
           .outputs = {same},
           .types = storable_types(),
           .example = {{"rand:{T}:4x6"}},
           .define = define_identity,
           .only_moves = true},
          {.name = "dropout",
           .summary = "The input as it is, as in inference",
           .inputs = {any},
           .outputs = {same, {"mask", "bool, all true", true}},
           .params = {input_param(1, {"ratio", ParamKind::real, "0.5", "No effect in inference"}),
                      input_param(
                          2, {"training_mode", ParamKind::flag, "0", "1 is refused, unless `ratio` is 0"}),
                      {"seed", ParamKind::integer, "", "No effect in inference"},
                      {"float_mask", ParamKind::flag, "0",
                       "Whether the mask is ones of the data's type, as before operator set 10"}},
           .types = float_types(),
           .example = {{"rand:{T}:4x6"}},
           .define = define_dropout,
           .only_moves = true},
          {.name = "cast_like",
           .summary = "As cast, to the type of a second tensor",
           .inputs = {any, {"target_type", "Only its type is used"}},
           .outputs = {same},
           .params = cast_params(),
           .types = storable_types(),
           .example = {{"rand:{T}:4x6", "rand:f16:1"}},
           .define = define_cast_like},
          {.name = "bit_cast",
           .summary = "The same bits as another type",
           .inputs = {any},
           .outputs = {same},
           .params = {{"to", ParamKind::type, "", "A type of the same size", true}},
           .types = storable_types(),
           .example = {{"rand:{T}:4x6"}, {"to={U}"}},
           .define = define_bit_cast,
           .only_moves = true}};
}

}  // namespace

std::vector<OperatorSchema> making_operators() {
  return in_group("Making", {from_shapes(), passing_on()});
}

}  // namespace tensorop
