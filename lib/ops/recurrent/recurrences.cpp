#include "reference/recurrences.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "families/map/formulas.hpp"
#include "families/recurrent/problem.hpp"
#include "ops/composer.hpp"
#include "ops/index_kernels.hpp"
#include "ops/operators.hpp"
#include "ops/registry.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

enum CellInput {
  cell_x,
  cell_w,
  cell_r,
  cell_bias,
  cell_lengths,
  cell_first_h,
  cell_first_c,
  cell_peepholes
};

Expr on_reals(std::string_view formula, const std::vector<Expr>& operands) {
  return Expr::apply(formula, operands, operands.back().type());
}

// One of ONNX's activations. It is a row of the table of formulas, or else made of some.
struct NamedActivation {
  std::string_view name;
  std::string_view formula;
  std::vector<double> defaults;  // Of the alpha and the beta that it takes.
  Expr (*composed)(const std::vector<Expr>& x_alpha_beta) = nullptr;
};

Expr affine_activation(const std::vector<Expr>& x) {
  return on_reals("add", {on_reals("mul", {x[0], x[1]}), x[2]});
}

// Unlike the operator of that name, it keeps a NaN, and a value that equals the threshold.
Expr thresholded_activation(const std::vector<Expr>& x) {
  return on_reals("where", {Expr::apply("less", x, DType::boolean), Expr::constant({x[0].type(), 0}), x[0]});
}

Expr scaled_tanh_activation(const std::vector<Expr>& x) {
  return on_reals("mul", {x[1], on_reals("tanh", {on_reals("mul", {x[2], x[0]})})});
}

const std::vector<NamedActivation>& named_activations() {
  static const std::vector<NamedActivation> all{{"Relu", "relu"},
                                                {"Tanh", "tanh"},
                                                {"Sigmoid", "sigmoid"},
                                                {"Affine", "", {1, 0}, affine_activation},
                                                {"LeakyRelu", "leaky_relu", {0.01}},
                                                {"ThresholdedRelu", "", {1}, thresholded_activation},
                                                {"ScaledTanh", "", {1, 1}, scaled_tanh_activation},
                                                {"HardSigmoid", "hard_sigmoid", {0.2, 0.5}},
                                                {"Elu", "elu", {1}},
                                                {"Softsign", "softsign"},
                                                {"Softplus", "softplus"}};
  return all;
}

std::vector<std::string> activation_names(const Params& params, const RecurrentProblem& problem) {
  const std::size_t each = problem.gates == 1 ? 1 : problem.gates - 1;
  std::string list = params.text("activations");
  std::ranges::replace_if(
      list, [](char c) { return std::string_view(",[]\"'").find(c) != std::string_view::npos; }, ' ');
  std::istringstream words(list);
  std::vector<std::string> names{std::istream_iterator<std::string>(words), {}};
  // ONNX's default for RNN lists two, however many directions there are.
  if (names.size() != each && names.size() != 2 * each)
    throw bad_input("parameter 'activations' has {} names; wanted {}, or as many for each direction",
                    names.size(), each);
  names.resize(2 * each);
  for (std::size_t i = each; i < names.size(); ++i) {
    if (names[i].empty()) names[i] = names[i - each];
  }
  names.resize(problem.directions * each);
  return names;
}

void read_activations(const Params& params, RecurrentProblem& problem, reference::Recurrence& form) {
  const DType real = computed_type(problem.dtype);
  std::array<std::vector<double>, 2> left;
  if (params.has("activation_alpha")) left[0] = params.reals("activation_alpha");
  if (params.has("activation_beta")) left[1] = params.reals("activation_beta");
  if (params.has("clip")) form.clip = params.real_beside("clip", real, 0);
  const auto number = [&](double value) { return Expr::constant({real, float_bits(real, value)}); };
  const Expr sum = Expr::input(0, real);
  const Expr clipped = form.clip ? on_reals("clip", {sum, number(-*form.clip), number(*form.clip)}) : sum;
  const std::vector<NamedActivation>& known = named_activations();
  for (const std::string& name : activation_names(params, problem)) {
    const auto found = std::ranges::find(known, fold_name(name),
                                         [](const NamedActivation& one) { return fold_name(one.name); });
    if (found == known.end()) {
      std::vector<std::string_view> names;
      std::ranges::transform(known, std::back_inserter(names), &NamedActivation::name);
      throw bad_input("parameter 'activations' has '{}'; wanted any of {}", name, fmt::join(names, ", "));
    }
    // An LSTM's third activation is of its cell, which is not clipped.
    const bool of_cell = problem.gates == 4 && problem.activations.size() % 3 == 2;
    std::vector<Expr> operands{of_cell ? sum : clipped};
    std::array<double, 2> numbers{};
    const bool takes_zeros =
        params.flag("zero_defaults") && (found->name == "Affine" || found->name == "ScaledTanh");
    for (std::size_t i = 0; i < found->defaults.size(); ++i) {
      std::vector<double>& given = left.at(i);
      const double otherwise = takes_zeros ? 0 : found->defaults[i];
      numbers.at(i) = to_double(real, float_bits(real, given.empty() ? otherwise : given.front()));
      if (!given.empty()) given.erase(given.begin());
      operands.push_back(number(numbers.at(i)));
    }
    problem.activations.push_back(found->composed != nullptr ? found->composed(operands)
                                                             : on_reals(found->formula, operands));
    form.activations.push_back(reference::activation_named(fold_name(name), numbers[0], numbers[1]));
  }
}

// Checks every input, and sets the outputs.
RecurrentProblem recurrent_extents(int gates, const Params& params, Operation& operation) {
  const std::vector<TensorInfo>& inputs = operation.inputs;
  if (inputs[cell_x].rank() != 3 || inputs[cell_r].rank() != 3)
    throw bad_input("x is {} and r is {}; wanted three axes in each", describe(inputs[cell_x]),
                    describe(inputs[cell_r]));
  const DType type = inputs[cell_x].dtype;
  const bool batch_first = params.flag("layout");
  const std::int64_t steps = inputs[cell_x].shape[batch_first ? 1 : 0];
  const std::int64_t batch = inputs[cell_x].shape[batch_first ? 0 : 1];
  const std::int64_t hidden = params.has("hidden_size") ? params.integer("hidden_size", {0, max_span})
                                                        : std::min(inputs[cell_r].shape[2], max_span);
  const int directions = params.text("direction") == "bidirectional" ? 2 : 1;
  const Shape state = batch_first ? Shape{batch, directions, hidden} : Shape{directions, batch, hidden};
  const std::array<TensorInfo, 8> wanted{inputs[cell_x],
                                         {type, {directions, gates * hidden, inputs[cell_x].shape[2]}},
                                         {type, {directions, gates * hidden, hidden}},
                                         {type, {directions, 2 * hidden * gates}},
                                         {DType::i32, {batch}},
                                         {type, state},
                                         {type, state},
                                         {type, {directions, 3 * hidden}}};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (operation.has_input(i) && inputs[i] != wanted.at(i)) {
      throw bad_input("{} is {}; wanted {}, for direction={} and {} hidden units",
                      find_operator(operation.name).inputs[i].name, describe(inputs[i]),
                      describe(wanted.at(i)), params.text("direction"), hidden);
    }
  }
  set_output(operation, 0,
             {type, batch_first ? Shape{batch, steps, directions, hidden}
                                : Shape{steps, directions, batch, hidden}});
  for (int i = 1; i < std::ssize(operation.outputs); ++i) set_output(operation, i, {type, state});
  if (operation.has_input(cell_lengths))
    require_within(operation, cell_lengths, "sequence_lens", {ValidValues::Kind::within, 0, steps},
                   "the length of x");
  return {.dtype = type,
          .gates = gates,
          .steps = steps,
          .batch = batch,
          .hidden = hidden,
          .directions = directions,
          .reversed = params.text("direction") == "reverse" ? 0 : 1,
          .batch_first = batch_first,
          .resets_first = gates == 3 && !params.flag("linear_before_reset"),
          .coupled = gates == 4 && params.flag("input_forget"),
          .has_bias = operation.has_input(cell_bias),
          .has_peepholes = operation.has_input(cell_peepholes),
          .has_lengths = operation.has_input(cell_lengths),
          .quantizes_state = gates == 4 && params.flag("quantize_state")};
}

void lower_recurrence(const RecurrentProblem& problem, Operation& operation) {
  const DType real = computed_type(problem.dtype);
  const std::int64_t hidden = problem.hidden;
  const Shape state{problem.directions, problem.batch, hidden};
  const Shape to_layout = problem.batch_first ? Shape{1, 0, 2} : Shape{0, 1, 2};
  Composer composer(operation);
  const auto widened = [&](int input) { return composer.cast(composer.input(input), real); };
  const auto first_state = [&](int input) {
    // A sequence without steps ends in zeros, whatever it began with.
    if (!operation.has_input(input) || problem.steps == 0)
      return composer.solve(FillProblem({real, state}, 0), {}, {real, state});
    return composer.transposed(widened(input), to_layout);
  };
  Lowered first = first_state(cell_first_h);
  if (problem.gates == 4)
    first = composer.call("concat", {first, first_state(cell_first_c)}, R"({"axis": 0})");

  Lowered last = first;
  if (operation.outputs[0].elements() > 0) {
    const std::int64_t features = operation.inputs[cell_x].shape[2];
    const std::int64_t rows = problem.gates * hidden;
    std::vector<Lowered> reads{
        composer.call("gemm",
                      {widened(cell_x).reshaped({problem.steps * problem.batch, features}),
                       widened(cell_w).reshaped({problem.directions * rows, features})},
                      R"({"transB": 1})"),
        first, widened(cell_r)};
    if (problem.resets_first) {
      reads.push_back(composer.strided(reads[2], {problem.directions, hidden * hidden}, {rows * hidden, 1},
                                       2 * hidden * hidden));
      reads[2] = composer.strided(reads[2], {problem.directions, 2 * hidden * hidden}, {rows * hidden, 1});
    }
    if (problem.has_bias) reads.push_back(widened(cell_bias));
    if (problem.has_peepholes) reads.push_back(widened(cell_peepholes));
    if (problem.has_lengths) reads.push_back(composer.input(cell_lengths));
    last = composer.temporary(first.info);
    composer.step(problem, reads, {{ValueId::output(0), operation.outputs[0]}, last});
  }
  for (int output = 1; output < std::ssize(operation.outputs); ++output) {
    const Lowered part = composer.strided(last, state, dense_strides(state), (output - 1) * product(state));
    composer.give(output, composer.cast(composer.transposed(part, to_layout), problem.dtype));
  }
  composer.finish();
}

void define_recurrence(int gates, Params& params, Operation& operation) {
  RecurrentProblem problem = recurrent_extents(gates, params, operation);
  reference::Recurrence form{gates,
                             problem.steps,
                             problem.batch,
                             problem.hidden,
                             {problem.reversed == 0},
                             problem.batch_first,
                             !problem.resets_first,
                             problem.coupled};
  if (problem.directions == 2) form.backwards.push_back(true);
  read_activations(params, problem, form);
  form.quantizes_state = problem.quantizes_state;
  if (form.quantizes_state) {
    require_among("with quantize_state, x", problem.dtype, {DType::f32});
    operation.error.is_noisy = operation.error.has_noisy_goldens = true;
  }
  const std::int64_t terms = operation.inputs[cell_x].shape[2] + problem.hidden;
  count_bytes(operation, input_bytes(operation));
  operation.flops =
      saturating_product(operation.outputs[0].elements(), saturating_product(2L * gates, terms));
  operation.sum_length = std::max<std::int64_t>(terms, 1);
  lower_recurrence(problem, operation);
  operation.whole_reference = [form, outputs = operation.outputs](std::span<const Tensor> inputs) {
    std::vector<reference::Answer> answers = reference::recur(form, inputs);
    answers.resize(outputs.size());
    for (std::size_t i = 0; i < outputs.size(); ++i)
      answers[i].values = answers[i].values.reshaped(outputs[i].shape);
    return answers;
  };
}

OperatorSchema recurrence(std::string name, std::string summary, int gates, std::string order,
                          std::string activations) {
  const std::string state = "[directions, batch, hidden], or with layout=1 [batch, directions, hidden]";
  return {
      .name = std::move(name),
      .group = "Recurrent",
      .summary = std::move(summary),
      .inputs = {{"x", "[steps, batch, features], or with layout=1 [batch, steps, features]"},
                 {"w", fmt::format("[directions, {} * hidden, features]{}", gates, order)},
                 {"r", fmt::format("[directions, {} * hidden, hidden]", gates)},
                 {"b", fmt::format("[directions, {} * hidden]: w's bias, then r's", 2 * gates), true},
                 {"sequence_lens",
                  "i32 [batch]; y is zeros beyond each, and so are the last states of an empty one", true},
                 {"initial_h", state, true}},
      .outputs = {{"y",
                   "[steps, directions, batch, hidden], or with layout=1 [batch, steps, directions, hidden]"},
                  {"y_h", "The last state, as initial_h", true}},
      .params =
          {{"hidden_size", ParamKind::integer, "", "By default r's last extent"},
           {"direction",
            ParamKind::choice,
            "forward",
            "Which way the steps go",
            false,
            {"forward", "reverse", "bidirectional"}},
           {"layout", ParamKind::flag, "0", "Whether the batch is the first axis"},
           {"activations", ParamKind::text, std::move(activations),
            "For one direction or for both, of Relu, Tanh, Sigmoid, Affine, LeakyRelu, "
            "ThresholdedRelu, ScaledTanh, "
            "HardSigmoid, Elu, Softsign and Softplus"},
           {"activation_alpha", ParamKind::reals, "",
            "One for each activation that takes an alpha, in their order"},
           {"activation_beta", ParamKind::reals, "", "The same for beta"},
           {"zero_defaults", ParamKind::flag, "0",
            "Whether Affine and ScaledTanh take 0 for an alpha or a beta that is not given, as in a model"},
           {"clip", ParamKind::real, "", "A bound on the magnitude of each gate's sum"}},
      .types = float_types(),
      .example = {{"rand:{T}:5x2x3", fmt::format("rand:{{T}}:1x{}x3", 4 * gates),
                   fmt::format("rand:{{T}}:1x{}x4", 4 * gates)}},
      .define = std::bind_front(define_recurrence, gates)};
}

}  // namespace

std::vector<OperatorSchema> recurrent_operators() {
  OperatorSchema gru =
      recurrence("gru", "A layer of gated recurrent units", 3, ": update, reset, candidate", "Sigmoid,Tanh");
  gru.params.push_back({.name = "linear_before_reset",
                        .kind = ParamKind::flag,
                        .default_value = "0",
                        .help = "Whether the reset gate is applied after r, and not before",
                        .pytorch_note = "PyTorch has 1, and the reset gate's weights first"});
  OperatorSchema lstm = recurrence("lstm", "A long short-term memory layer", 4,
                                   ": input, output, forget, cell", "Sigmoid,Tanh,Tanh");
  lstm.inputs.insert(lstm.inputs.end(),
                     {{"initial_c", "The cells, of that shape too", true},
                      {"p", "[directions, 3 * hidden]: peepholes of the first three gates", true}});
  lstm.outputs.push_back({"y_c", "The last cells", true});
  lstm.params.push_back(
      {"input_forget", ParamKind::flag, "0", "Whether the forget gate is 1 less the input gate"});
  lstm.params.push_back({"quantize_state", ParamKind::flag, "0",
                         "Whether r meets the state as dynamic_quantize_linear leaves it"});
  return {recurrence("rnn", "A simple recurrent layer: h = f(x w + h r + b)", 1, "", "Tanh"), gru, lstm};
}

}  // namespace tensorop
