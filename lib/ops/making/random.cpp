#include <cmath>

#include "families/map/formulas.hpp"
#include "families/reduce/problem.hpp"
#include "families/scan/problem.hpp"
#include "ops/index_kernels.hpp"
#include "ops/operators.hpp"
#include "reference/draws.hpp"
#include "tensor/splitmix.hpp"

namespace tensorop {
namespace {

// The stream of a rand: that would follow the inputs, so that it differs from theirs.
std::uint64_t stream_key(Params& params, const Operation& operation) {
  return splitmix(params.seed(), operation.inputs.size());
}

void define_random(bool normal, Params& params, Operation& operation) {
  const bool like = !operation.inputs.empty();
  const DType type = result_type(params, like ? operation.inputs[0].dtype : DType::f32, float_types());
  set_output(operation, 0, {type, like ? operation.inputs[0].shape : params.integers("shape", {.least = 0})});
  count_bytes(operation, 0);

  const DType real = computed_type(type);
  const std::uint64_t key = stream_key(params, operation);
  GenerateProblem problem{.kernel = normal ? "random_normal" : "random_uniform",
                          .output = operation.outputs[0],
                          .elements = {{"key", key}},
                          .computes_in = real,
                          .chunk_bytes = normal ? 16 : 8};
  const auto given = [&](const std::string& name) {
    return to_double(real, problem.elements[name] = float_bits(real, params.finite_real(name)));
  };
  const double first = given(normal ? "mean" : "low");
  const double second = given(normal ? "scale" : "high");
  if (!normal && first > second)
    throw bad_input("parameter 'low' is {}; wanted at most 'high', {}", first, second);
  lower_to_steps(operation, {{step_on(problem, 0, 1)}});
  operation.reference = [=](std::span<const Tensor>, int, Range range) {
    return (normal ? reference::random_normal : reference::random_uniform)(type, key, first, second, range);
  };
}

void define_bernoulli(Params& params, Operation& operation) {
  const TensorInfo& chances = operation.inputs[0];
  const DType type = result_type(params, chances.dtype, every_type());
  set_output(operation, 0, {type, chances.shape});
  count_bytes(operation, chances.bytes());
  const std::uint64_t key = stream_key(params, operation);
  lower_to(operation, GenerateProblem{.kernel = "bernoulli",
                                      .output = {piece_type(size_of(type)), chances.shape},
                                      .inputs = {{"chances", chances, true}},
                                      .elements = {{"key", key}, {"one", one_of_type(type)}},
                                      .computes_in = chances.dtype});
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return reference::bernoulli(inputs[0], type, key, range);
  };
}

Lowering multinomial_steps(const TensorInfo& logits, const TensorInfo& output, std::uint64_t key) {
  const std::int64_t rows = logits.shape[0];
  const std::int64_t classes = logits.shape[1];
  const std::int64_t pieces = classes <= 1 << 16 ? 2 : 4;
  const TensorInfo tops{logits.dtype, {rows}};
  const TensorInfo words{DType::u32, {rows, classes, pieces}};
  Lowering lowering;
  const ValueId greatest = lowering.add_temporary(tops);
  lowering.steps.push_back(
      {ReduceProblem{logits.dtype, {Reducer::Kind::max}, rows, classes}, {ValueId::input(0)}, {greatest}});
  const ValueId weights = add_generated(lowering,
                                        {.kernel = "class_weights",
                                         .output = words,
                                         .inputs = {{"logits", logits}, {"greatest", tops}},
                                         .constants = {{"PIECES", pieces}},
                                         .extents = {{"classes", classes}},
                                         .computes_in = logits.dtype,
                                         .chunk_bytes = 8},
                                        {ValueId::input(0), greatest});
  const ValueId running = lowering.add_temporary(words);
  lowering.steps.push_back({ScanProblem{DType::u32, rows, classes, pieces}, {weights}, {running}});
  const GenerateProblem draw{.kernel = "draw_class",
                             .output = output,
                             .inputs = {{"running", words}},
                             .constants = {{"PIECES", pieces}},
                             .extents = {{"samples", output.shape[1]}},
                             .numbers = {{"classes", classes}},
                             .elements = {{"key", key}}};
  lowering.steps.push_back({draw, {running}, {ValueId::output(0)}});
  return lowering;
}

void define_multinomial(Params& params, Operation& operation) {
  constexpr std::int64_t most_classes = 1 << 24;
  const TensorInfo& logits = operation.inputs[0];
  if (logits.rank() != 2 || logits.shape[1] == 0 || logits.shape[1] > most_classes)
    throw bad_input("the input is {}; wanted a matrix with 1 to {} classes in a row", describe(logits),
                    most_classes);
  const DType type = result_type(params, DType::i32, {DType::i32, DType::i64});
  const std::int64_t samples = params.integer("sample_size", {0, max_span});
  set_output(operation, 0, {type, {logits.shape[0], samples}});
  count_bytes(operation, logits.bytes());
  const std::uint64_t key = stream_key(params, operation);
  lower_to_steps(operation, multinomial_steps(logits, operation.outputs[0], key));
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return reference::multinomial(inputs[0], samples, type, key, range);
  };
}

ParamSchema seed_param() {
  return {"seed", ParamKind::real, "", "By default --seed"};
}

OperatorSchema random_tensor(bool normal, bool like) {
  OperatorSchema schema{
      .name = normal ? "random_normal" : "random_uniform",
      .summary = normal ? "Draws from a normal distribution" : "Draws evenly from low to high",
      .outputs = {{"y", "Of that shape"}},
      .params = {{"low", ParamKind::real, "0", "The least value"},
                 {"high", ParamKind::real, "1", "The greatest value"}},
      .types = like ? every_type() : float_types(),
      .define = std::bind_front(define_random, normal)};
  if (normal)
    schema.params = {{"mean", ParamKind::real, "0", "The mean"},
                     {"scale", ParamKind::real, "1", "The standard deviation"}};
  schema.params.push_back(seed_param());
  schema.params.push_back({"dtype", ParamKind::type, like ? "" : "f32",
                           like ? "A float type; by default the input's" : "A float type"});
  if (like) {
    schema.name += "_like";
    schema.summary += ", in the shape of a tensor";
    schema.inputs = {{"x", "Only its shape and type are used"}};
    schema.example = {{"rand:{T}:4x6"}, {"dtype=f32"}};
  } else {
    schema.params.insert(schema.params.begin(), {"shape", ParamKind::integers, "", "The extents", true});
    schema.example = {{}, {"shape=4,6", "dtype={T}"}};
  }
  return schema;
}

}  // namespace

std::vector<OperatorSchema> random_operators() {
  const OperatorSchema bernoulli{
      .name = "bernoulli",
      .summary = "1 with each element's probability, else 0",
      .inputs = {{"x", "Probabilities; one outside 0 to 1 counts as the nearer, and NaN as 0"}},
      .outputs = {{"y", "Of the same shape"}},
      .params = {{"dtype", ParamKind::type, "", "By default the input's"}, seed_param()},
      .types = float_types(),
      .example = {{"rand:{T}:4x6:0..1"}},
      .define = define_bernoulli};
  const OperatorSchema multinomial{
      .name = "multinomial",
      .summary = "Draws classes, with replacement, by the softmax of each row",
      .inputs = {{"x", "[batch, classes]: logarithms of weights"}},
      .outputs = {{"classes", "[batch, sample_size]"}},
      .params = {{.name = "sample_size",
                  .default_value = "1",
                  .help = "Draws from each row",
                  .pytorch_note =
                      "PyTorch takes the weights themselves, and by default draws without replacement"},
                 {"dtype", ParamKind::type, "i32", "i32 or i64"},
                 seed_param()},
      .types = float_types(),
      .example = {{"rand:{T}:3x9"}, {"sample_size=5"}},
      .define = define_multinomial};
  return in_group("Making",
                  {{random_tensor(false, false), random_tensor(false, true), random_tensor(true, false),
                    random_tensor(true, true), bernoulli, multinomial}});
}

}  // namespace tensorop
