// The layers of linear-time language models, which take a state and give the next one.

#include "reference/state_layers.hpp"

#include <cmath>

#include "families/map/formulas.hpp"
#include "families/recurrent/problem.hpp"
#include "ops/composer.hpp"
#include "ops/elementwise/elementwise.hpp"
#include "ops/gemm/gemm_work.hpp"
#include "ops/index_kernels.hpp"
#include "ops/operators.hpp"
#include "ops/registry.hpp"

namespace tensorop {
namespace {

/// Refuses an input that is given, and is none of `wanted`.
void require_one_of(const Operation& operation, std::size_t input, const std::vector<TensorInfo>& wanted) {
  if (!operation.has_input(input) || std::ranges::count(wanted, operation.inputs[input]) > 0) return;
  std::string list;
  for (const TensorInfo& info : wanted) list += (list.empty() ? "" : " or ") + describe(info);
  throw bad_input("{} is {}; wanted {}", find_operator(operation.name).inputs[input].name,
                  describe(operation.inputs[input]), list);
}

void lower_causal_conv(bool swish, Operation& operation) {
  const TensorInfo& x = operation.inputs[0];
  const std::int64_t lines = x.shape[0] * x.shape[1];
  const std::int64_t kept = operation.inputs[1].shape[2] - 1;
  Composer composer(operation);
  const auto zero_padded = [&](const Lowered& value, std::int64_t before) {
    return composer.call("pad", {value}, fmt::format(R"({{"axes": [-1], "pads": [{}, 0]}})", before));
  };
  const bool has_past = operation.has_input(3);
  const Lowered joined =
      has_past ? composer.call("concat", {composer.input(3), composer.input(0)}, R"({"axis": 2})")
               : composer.input(0);
  if (operation.outputs.size() > 1) {
    const std::int64_t length = joined.info.shape[2];
    const std::int64_t tail = std::min(kept, length);
    const Lowered last = composer.strided(joined, {lines, tail}, {length, 1}, length - tail);
    composer.give(1, tail == kept ? last : zero_padded(last, kept - tail));
  }
  if (x.elements() > 0) {
    // The sum is not rounded to 16 bits before its activation.
    const DType type = swish ? computed_type(x.dtype) : x.dtype;
    std::vector<Lowered> operands{composer.cast(joined, type), composer.cast(composer.input(1), type)};
    if (operation.has_input(2)) operands.push_back(composer.cast(composer.input(2), type));
    const Lowered sums =
        composer.call("conv", operands,
                      fmt::format(R"({{"group": {}, "pads": [{}, 0]}})", x.shape[1], has_past ? 0 : kept));
    composer.give(0, swish ? composer.map("swish", {sums}, x.dtype, {real_constant(type, 1)}) : sums);
  }
  composer.finish();
}

void define_causal_conv(Params& params, Operation& operation) {
  const TensorInfo& x = operation.inputs[0];
  const TensorInfo& weights = operation.inputs[1];
  if (x.rank() != 3 || weights.rank() != 3 || weights.shape[2] == 0) {
    throw bad_input("x is {} and the weights {}; wanted [batch, channels, length] and [channels, 1, taps]",
                    describe(x), describe(weights));
  }
  const std::int64_t taps = weights.shape[2];
  const TensorInfo state{x.dtype, {x.shape[0], x.shape[1], taps - 1}};
  require_one_of(operation, 1, {{x.dtype, {x.shape[1], 1, taps}}});
  require_one_of(operation, 2, {{x.dtype, {x.shape[1]}}});
  require_one_of(operation, 3, {state});
  set_output(operation, 0, x);
  if (operation.outputs.size() > 1) set_output(operation, 1, state);
  count_bytes(operation, input_bytes(operation));
  count_products(operation, taps);
  operation.error.moved_outputs = {1};
  const bool swish = params.text("activation") != "none";
  lower_causal_conv(swish, operation);
  operation.reference = [swish](std::span<const Tensor> inputs, int output, Range range) {
    return reference::causal_convolution(inputs, swish, output, range);
  };
}

enum LinearInput { linear_query, linear_key, linear_value, linear_past, linear_decay, linear_beta };

LinearAttentionProblem linear_attention_extents(const Params& params, const Operation& operation) {
  const TensorInfo& query = operation.inputs[linear_query];
  const TensorInfo& value = operation.inputs[linear_value];
  const std::int64_t heads = params.integer("kv_num_heads", {1, max_span});
  const std::int64_t query_heads = params.integer("q_num_heads", {1, max_span});
  if (query_heads % heads != 0)
    throw bad_input("parameter 'q_num_heads' is {}; wanted a multiple of 'kv_num_heads', {}", query_heads,
                    heads);
  if (query.rank() != 3 || value.rank() != 3 || query.shape[2] % query_heads != 0 ||
      value.shape[2] % heads != 0 || query.shape[2] == 0 || value.shape[2] == 0) {
    throw bad_input(
        "query is {} and value {}; wanted [batch, steps, heads * size] with {} and {} heads, of a size above "
        "0",
        describe(query), describe(value), query_heads, heads);
  }
  const std::int64_t key_size = query.shape[2] / query_heads;
  const auto each_step = [&](std::int64_t count) {
    return TensorInfo{query.dtype, {query.shape[0], query.shape[1], count}};
  };
  require_one_of(operation, linear_key, {each_step(heads * key_size)});
  require_one_of(operation, linear_value, {each_step(value.shape[2])});
  require_one_of(operation, linear_decay, {each_step(heads), each_step(heads * key_size)});
  require_one_of(operation, linear_beta, {each_step(heads), each_step(1)});
  const std::string rule = params.text("update_rule");
  const auto count_of = [&](int input, bool wanted, std::string_view name) {
    if (operation.has_input(input) != wanted)
      throw bad_input("update_rule {} {} the input '{}'", rule, wanted ? "needs" : "does not take", name);
    return wanted ? operation.inputs[input].shape[2] : 0;
  };
  const double scale = params.real_beside("scale", query.dtype);
  return {.dtype = query.dtype,
          .batch = query.shape[0],
          .steps = query.shape[1],
          .heads = heads,
          .group = query_heads / heads,
          .key_size = key_size,
          .value_size = value.shape[2] / heads,
          .scale = scale == 0 ? 1 / std::sqrt(static_cast<double>(key_size)) : scale,
          .fades = count_of(linear_decay, rule.starts_with("gated"), "decay"),
          .betas = count_of(linear_beta, rule.ends_with("delta"), "beta")};
}

void lower_linear_attention(const LinearAttentionProblem& problem, const TensorInfo& state,
                            Operation& operation) {
  const TensorInfo wide{computed_type(problem.dtype), state.shape};
  Composer composer(operation);
  Lowered last = operation.has_input(linear_past) ? composer.cast(composer.input(linear_past), wide.dtype)
                                                  : composer.solve(FillProblem(wide, 0), {}, wide);
  if (operation.outputs[0].elements() > 0) {
    std::vector<Lowered> reads{last, composer.input(linear_query), composer.input(linear_key),
                               composer.input(linear_value)};
    if (problem.fades > 0) reads.push_back(composer.map("exp", {composer.input(linear_decay)}, wide.dtype));
    if (problem.betas > 0) reads.push_back(composer.input(linear_beta));
    last = composer.temporary(wide);
    composer.step(problem, reads, {{ValueId::output(0), operation.outputs[0]}, last});
  }
  if (operation.outputs.size() > 1) composer.give(1, composer.cast(last, state.dtype));
  composer.finish();
}

void define_linear_attention(Params& params, Operation& operation) {
  const LinearAttentionProblem problem = linear_attention_extents(params, operation);
  const std::vector<DType> allowed = problem.dtype == DType::f64
                                         ? std::vector{DType::f64}
                                         : std::vector{DType::f16, DType::bf16, DType::f32};
  const DType state_type = operation.has_input(linear_past)
                               ? require_among("past_state", operation.inputs[linear_past].dtype, allowed)
                               : problem.dtype;
  const TensorInfo state{state_type, {problem.batch, problem.heads, problem.key_size, problem.value_size}};
  check_shape(state, "the state");
  require_one_of(operation, linear_past, {state});
  set_output(operation, 0,
             {problem.dtype,
              {problem.batch, problem.steps,
               saturating_product(problem.heads * problem.group, problem.value_size)}});
  if (operation.outputs.size() > 1) set_output(operation, 1, state);
  count_bytes(operation, input_bytes(operation));
  const std::int64_t flops_each =
      2 + 2 * problem.group + (problem.fades > 0 ? 1 : 0) + (problem.betas > 0 ? 2 : 0);
  operation.flops = saturating_product(saturating_product(state.elements(), problem.steps), flops_each);
  operation.sum_length = problem.key_size;
  lower_linear_attention(problem, state, operation);
  const reference::LinearAttention form{problem.batch,    problem.steps,      problem.heads, problem.group,
                                        problem.key_size, problem.value_size, problem.scale};
  operation.whole_reference = [form, outputs = operation.outputs](std::span<const Tensor> inputs) {
    return reference::linear_attention(form, inputs, outputs);
  };
}

}  // namespace

std::vector<OperatorSchema> state_layer_operators() {
  return {
      {.name = "causal_conv_with_state",
       .group = "Recurrent",
       .summary = "A depthwise convolution over each position and those before it, which may lie in a state",
       .inputs = {{"x", "[batch, channels, length]"},
                  {"weight", "[channels, 1, taps]"},
                  {"bias", "[channels]", true},
                  {"past_state", "[batch, channels, taps - 1]: the positions before x; by default zeros",
                   true}},
       .outputs = {{"y", "Of x's shape"},
                   {"present_state", "The last taps - 1 positions, for the next call", true}},
       .params = {{"activation",
                   ParamKind::choice,
                   "none",
                   "silu and swish are both x * sigmoid(x)",
                   false,
                   {"none", "silu", "swish"}}},
       .types = float_types(),
       .example = {{"rand:{T}:2x3x7", "rand:{T}:3x1x4", "rand:{T}:3", "rand:{T}:2x3x3"}, {"activation=silu"}},
       .define = define_causal_conv},
      {.name = "linear_attention",
       .group = "Recurrent",
       .summary =
           "Attention through a matrix that each step adds its key and value to, and that its query reads",
       .inputs = {{"query", "[batch, steps, q_num_heads * key size]"},
                  {"key", "[batch, steps, kv_num_heads * key size]; of length 1 for the delta rules"},
                  {"value", "[batch, steps, kv_num_heads * value size]"},
                  {"past_state",
                   "[batch, kv_num_heads, key size, value size], of any float type, but f64 only with f64; "
                   "by default zeros",
                   true},
                  {"decay",
                   "For the gated rules, the logarithm of what the state keeps: [batch, steps, "
                   "kv_num_heads], or of key's shape",
                   true},
                  {"beta", "For the delta rules, the rate of the update: [batch, steps, kv_num_heads or 1]",
                   true}},
       .outputs = {{"y", "[batch, steps, q_num_heads * value size]"},
                   {"present_state", "The last state, of past_state's type or else of query's", true}},
       .params =
           {{"q_num_heads", ParamKind::integer, "", "A multiple of kv_num_heads", true},
            {"kv_num_heads", ParamKind::integer, "", "How many states a sequence has", true},
            {"update_rule",
             ParamKind::choice,
             "gated_delta",
             "gated first fades the state; delta stores only what the state does not yet give for the key",
             false,
             {"linear", "gated", "delta", "gated_delta"}},
            {"scale", ParamKind::real, "0", "The output's factor; 0 stands for 1 / sqrt(key size)"},
            {"chunk_size", ParamKind::integer, "64", "No effect: it is a hint for other runtimes"}},
       .types = float_types(),
       .example = {{"rand:{T}:2x5x16", "rand:{T}:2x5x8:-0.5..0.5", "rand:{T}:2x5x6", "rand:{T}:2x2x4x3",
                    "rand:{T}:2x5x2:-1..0", "rand:{T}:2x5x2:0..1"},
                   {"q_num_heads=4", "kv_num_heads=2"}},
       .define = define_linear_attention}};
}

}  // namespace tensorop
