#include "reference/attention.hpp"

#include <fmt/core.h>

#include <cmath>

#include "families/attention/problem.hpp"
#include "families/map/formulas.hpp"
#include "ops/common.hpp"
#include "ops/composer.hpp"
#include "ops/operators.hpp"

namespace tensorop {
namespace {

enum AttentionInput {
  query_input,
  key_input,
  value_input,
  mask_input,
  past_key_input,
  past_value_input,
  lengths_input,
  sinks_input
};

// As [batch, heads, positions, size].
Shape by_heads(const Params& params, const char* count, const char* name, const TensorInfo& input) {
  const Shape& shape = input.shape;
  if (input.rank() == 4) {
    if (params.has(count) && params.integer(count) != shape[1])
      throw bad_input("parameter '{}' is {}, but {} is {}, with {} heads", count, params.integer(count), name,
                      describe(input), shape[1]);
    return shape;
  }
  if (!params.has(count))
    throw bad_input("parameter '{}' is missing; wanted it for inputs of three axes", count);
  const std::int64_t heads = params.integer(count, {1, max_span});
  if (shape[2] % heads != 0)
    throw bad_input("parameter '{}' is {}; wanted a divisor of the last extent of {}, which is {}", count,
                    heads, name, describe(input));
  return {shape[0], heads, shape[1], shape[2] / heads};
}

void read_extents(const Params& params, const Operation& operation, reference::Attention& form) {
  const std::vector<TensorInfo>& inputs = operation.inputs;
  const auto refusal = [&](std::string_view wanted) {
    return bad_input("q is {}, k is {} and v is {}; wanted {}", describe(inputs[0]), describe(inputs[1]),
                     describe(inputs[2]), wanted);
  };
  const int rank = inputs[0].rank();
  if (rank < 3 || inputs[1].rank() < rank || inputs[1].rank() > 4 || inputs[2].rank() != inputs[1].rank())
    throw refusal("all [batch, heads, positions, size]; or q, or all, [batch, positions, heads * size]");
  if (inputs[1].dtype != inputs[0].dtype || !is_float(inputs[2].dtype))
    throw refusal("floats, and one type for q and k");
  const Shape q = by_heads(params, "q_num_heads", "q", inputs[0]);
  const Shape k = by_heads(params, "kv_num_heads", "k", inputs[1]);
  const Shape v = by_heads(params, "kv_num_heads", "v", inputs[2]);
  if (k[0] != q[0] || v[0] != q[0]) throw refusal("one batch size");
  if (k[1] != v[1] || k[2] != v[2]) throw refusal("as many heads and positions in k as in v");
  if (k[3] != q[3]) throw refusal("one head size in q and k");
  if (k[1] == 0 || q[1] % k[1] != 0) throw refusal("a number of heads in k that divides q's");
  form = {q[0], q[1], k[1], q[2], 0, k[2], q[3], v[3]};

  if (operation.has_input(past_key_input) != operation.has_input(past_value_input))
    throw bad_input("only one of past_key and past_value is given; wanted both or neither");
  if (!operation.has_input(past_key_input)) return;
  form.past = inputs[past_key_input].rank() == 4 ? inputs[past_key_input].shape[2] : 0;
  form.keys += form.past;
  for (const auto& [name, past, size] :
       {std::tuple{"past_key", past_key_input, k[3]}, {"past_value", past_value_input, v[3]}}) {
    const TensorInfo wanted{inputs[past - 3].dtype, {q[0], k[1], form.past, size}};
    if (inputs[past] != wanted)
      throw bad_input("{} is {}; wanted {}", name, describe(inputs[past]), describe(wanted));
  }
}

AttentionMask mask_of(const TensorInfo& given, const reference::Attention& form) {
  const std::array scores{form.batch, form.heads, form.queries, form.keys};
  AttentionMask mask{given.dtype};
  bool fits = given.rank() >= 1 && given.rank() <= 4;
  if (fits) std::ranges::copy_backward(given.shape, mask.shape.end());
  for (std::size_t axis = 0; axis < 3; ++axis)
    fits = fits && (mask.shape.at(axis) == 1 || mask.shape.at(axis) == scores.at(axis));
  if (!fits || mask.shape[3] > form.keys) {
    throw bad_input(
        "attn_mask is {}; wanted a shape that broadcasts to {}, though its last axis may be shorter",
        describe(given), format_shape({scores.begin(), scores.end()}));
  }
  return mask;
}

void check_key_lengths(const reference::Attention& form, Operation& operation) {
  const TensorInfo& lengths = operation.inputs[lengths_input];
  if (operation.has_input(past_key_input))
    throw bad_input("both a past and nonpad_kv_seqlen are given; wanted one way to keep the cache");
  if (lengths != TensorInfo{DType::i64, {form.batch}})
    throw bad_input("nonpad_kv_seqlen is {}; wanted i64 {}", describe(lengths), form.batch);
  operation.position_inputs = {lengths_input};
  operation.preconditions = {
      {lengths_input,
       {ValidValues::Kind::within, 0, form.keys},
       [keys = form.keys](std::int64_t position, Bits length) {
         return bad_input(
             "attention: element {} of 'nonpad_kv_seqlen' is {}; wanted 0 to {}, the number of keys",
             position, to_signed(DType::i64, length), keys);
       }}};
}

// The keys or the values as the kernel is to read them: with the past, if there is one.
Lowered cache_of(int input, const reference::Attention& form, const Operation& operation,
                 Composer& composer) {
  Lowered cache = composer.input(input);
  const bool has_past = operation.has_input(past_key_input);
  if (!has_past && std::ssize(operation.outputs) <= input) return cache;
  if (cache.info.rank() == 3) {
    const Shape shape{form.batch, form.keys - form.past, form.kv_heads,
                      input == key_input ? form.head_size : form.value_size};
    cache = composer.transposed(cache.reshaped(shape), {0, 2, 1, 3});
  }
  if (has_past) cache = composer.call("concat", {composer.input(input + 3), cache}, R"({"axis": 2})");
  if (std::ssize(operation.outputs) > input) cache = composer.give(input, cache);
  return has_past ? cache : composer.input(input);
}

void lower_attention(const reference::Attention& form, Operation& operation) {
  const DType type = operation.inputs[query_input].dtype;
  const DType value_type = operation.inputs[value_input].dtype;
  const DType widest = type == DType::f64 || value_type == DType::f64 ? DType::f64 : DType::f32;
  AttentionProblem problem{type == value_type ? type : widest,
                           form.batch,
                           form.kv_heads,
                           form.heads / form.kv_heads,
                           form.queries,
                           form.keys,
                           form.head_size,
                           form.value_size};
  problem.q_heads_last = operation.inputs[query_input].rank() == 3;
  problem.kv_heads_last = operation.inputs[key_input].rank() == 3 && !operation.has_input(past_key_input);
  problem.scale = form.scale;
  problem.softcap = form.softcap;
  problem.mask_first = form.mask_first;
  problem.past = form.past;
  problem.guard = form.guards_nans     ? SoftmaxGuard::all
                  : form.guards_masked ? SoftmaxGuard::masked
                                       : SoftmaxGuard::none;
  if (form.weighs_masked) problem.masking = form.adds_infinity ? Masking::adds : Masking::replaces;
  if (form.left >= 0) problem.left = form.left;
  if (form.right >= 0 || form.causal) problem.right = form.causal ? 0 : form.right;

  Composer composer(operation);
  std::vector<Lowered> reads{composer.cast(composer.input(query_input), problem.dtype)};
  for (const int input : {key_input, value_input})
    reads.push_back(composer.cast(cache_of(input, form, operation, composer), problem.dtype));
  if (operation.has_input(mask_input)) {
    const Lowered mask = composer.input(mask_input);
    const bool as_it_is = size_of(mask.info.dtype) <= 2 || mask.info.dtype == DType::f32;
    reads.push_back(as_it_is ? mask : composer.cast(mask, widest));
    problem.mask = mask_of(reads.back().info, form);
  }
  problem.has_sinks = operation.has_input(sinks_input);
  if (problem.has_sinks) reads.push_back(composer.cast(composer.input(sinks_input), problem.dtype));
  problem.has_lengths = operation.has_input(lengths_input);
  if (problem.has_lengths) reads.push_back(composer.input(lengths_input));
  composer.give(
      0, composer.cast(composer.solve(problem, reads, {problem.dtype, operation.outputs[0].shape}), type));

  if (operation.outputs.size() > 3) {
    const DType kept = form.scores_mode == 3 ? widest : type;
    Lowered scores = composer.solve(AttentionScoresProblem{problem, std::min(form.scores_mode, 2), kept},
                                    reads, {kept, operation.outputs[3].shape});
    if (form.scores_mode == 3) {
      const Lowered greatest = composer.call("reduce_max", {scores}, R"({"axes": [3]})");
      scores = composer.cast(
          composer.map("unless_all_masked", {composer.call("softmax", {scores}), greatest}, kept), type);
    }
    composer.give(3, scores);
  }
  composer.finish();
}

void count_attention(const reference::Attention& form, Operation& operation) {
  count_bytes(operation, input_bytes(operation));
  // Only the keys that a query can see; with lengths, as if all were there.
  const auto queries = static_cast<double>(form.queries);
  const auto keys = static_cast<double>(form.keys);
  const double offset = operation.has_input(lengths_input) ? keys - queries : static_cast<double>(form.past);
  const auto up_to = [&](double ahead) {
    const auto triangle = [](double side) { return side > 0 ? side * (side + 1) / 2 : 0; };
    const double first = offset + ahead;
    return triangle(first + queries) - triangle(first) - triangle(first + queries - keys) +
           triangle(first - keys);
  };
  const auto bound = [&](std::int64_t size) {
    return size < 0 ? keys + queries : std::min(static_cast<double>(size), keys + queries);
  };
  const double pairs = up_to(form.causal ? 0 : bound(form.right)) - up_to(-bound(form.left) - 1);
  const double flops = 2 * pairs * static_cast<double>(form.batch) * static_cast<double>(form.heads) *
                       static_cast<double>(form.head_size + form.value_size);
  operation.flops = static_cast<std::int64_t>(std::clamp(flops, 0.0, 0x1p62));
  operation.sum_length = std::max<std::int64_t>(form.keys, 1);
  operation.error.moved_outputs = {1, 2};
  // Equal terms all round the same way, in runs of up to 4,096.
  operation.error.roundings = std::min(keys, 4096.0) / 4;
}

void read_masking(const Params& params, const Operation& operation, reference::Attention& form) {
  if (!params.has("masking")) return;
  form.weighs_masked = true;
  form.adds_infinity = params.text("masking") == "adds";
  const bool is_short =
      operation.has_input(mask_input) && operation.inputs[mask_input].shape.back() != form.keys;
  if (form.causal || form.left >= 0 || form.right >= 0 || operation.has_input(lengths_input) || is_short ||
      form.softcap != 0)
    throw bad_input(
        "parameter 'masking' cannot go with is_causal, a window, softcap, lengths, or a mask that is shorter "
        "than the keys");
}

void define_attention(Params& params, Operation& operation) {
  reference::Attention form;
  read_extents(params, operation, form);
  const DType type = operation.inputs[query_input].dtype;
  form.scale = params.has("scale")
                   ? params.real_beside("scale", type)
                   : 1 / std::sqrt(static_cast<double>(std::max<std::int64_t>(form.head_size, 1)));
  form.softcap = params.real_beside("softcap", type, 0);
  form.scores_mode = static_cast<int>(params.integer("qk_matmul_output_mode", {0, 3}));
  form.mask_first = params.flag("mask_first");
  form.guards_masked = !params.has("guard") || params.text("guard") != "none";
  form.guards_nans = params.has("guard") && params.text("guard") == "all";
  form.causal = params.flag("is_causal");
  form.left = params.integer("left_window_size", {-1, INT64_MAX});
  form.right = params.integer("right_window_size", {-1, INT64_MAX});
  read_masking(params, operation, form);
  if (params.has("softmax_precision"))
    require_among("parameter 'softmax_precision'", params.type("softmax_precision"), float_types());
  if (operation.has_input(lengths_input)) check_key_lengths(form, operation);
  if (operation.has_input(sinks_input)) {
    const TensorInfo wanted{type, {form.heads}};
    if (operation.inputs[sinks_input] != wanted)
      throw bad_input("head_sink is {}; wanted {}", describe(operation.inputs[sinks_input]),
                      describe(wanted));
    if (form.scores_mode == 3 || !form.guards_masked)
      throw bad_input("with head_sink, qk_matmul_output_mode cannot be 3, nor guard none");
  }

  const std::array<TensorInfo, 4> outputs{
      TensorInfo{type, operation.inputs[0].rank() == 3
                           ? Shape{form.batch, form.queries, saturating_product(form.heads, form.value_size)}
                           : Shape{form.batch, form.heads, form.queries, form.value_size}},
      {type, {form.batch, form.kv_heads, form.keys, form.head_size}},
      {operation.inputs[value_input].dtype, {form.batch, form.kv_heads, form.keys, form.value_size}},
      {type, {form.batch, form.heads, form.queries, form.keys}}};
  for (int i = 0; i < std::ssize(operation.outputs); ++i) set_output(operation, i, outputs.at(i));
  count_attention(form, operation);
  lower_attention(form, operation);
  operation.reference = std::bind_front(reference::attend, form);
}

}  // namespace

std::vector<OperatorSchema> attention_operators() {
  return {
      {.name = "attention",
       .group = "Transformers",
       .summary = "softmax(scale * q k^T + mask) v, fused; a query without keys gives zeros",
       .inputs = {{"q", "[batch, heads, queries, size], or [batch, queries, heads * size]"},
                  {"k", "The same for the keys, with a number of heads that divides q's"},
                  {"v", "The same for the values, which may have another size and float type"},
                  {"attn_mask",
                   "Broadcasts to [batch, heads, queries, all keys]: bool, true where a key takes part, or "
                   "numbers to "
                   "add. Keys beyond a shorter last axis take no part",
                   true},
                  {"past_key", "[batch, key heads, earlier keys, size]", true},
                  {"past_value", "The same for the values", true},
                  {"nonpad_kv_seqlen",
                   "i64 [batch]: how many of the keys are there; the queries are the last of them", true},
                  {"head_sink", "[heads]: one more score for each query, whose value is zero", true}},
       .outputs = {{"y", "As q, with the values' size"},
                   {"present_key", "[batch, key heads, all keys, size]", true},
                   {"present_value", "The same for the values", true},
                   {"qk_matmul_output",
                    "[batch, heads, queries, all keys]: the scores, which are otherwise never stored", true}},
       .params = {{"is_causal", ParamKind::flag, "0", "Whether a query sees no key after its own position"},
                  {"q_num_heads", ParamKind::integer, "", "Needed for inputs of three axes"},
                  {"kv_num_heads", ParamKind::integer, "", "Needed for inputs of three axes"},
                  {"scale", ParamKind::real, "", "By default 1 / sqrt(size)"},
                  {"softcap", ParamKind::real, "0",
                   "If not 0, a score s becomes softcap * tanh(s / softcap)"},
                  {"left_window_size", ParamKind::integer, "-1",
                   "How many keys before its position a query sees; -1 for all"},
                  {"right_window_size", ParamKind::integer, "-1", "The same after its position"},
                  {"qk_matmul_output_mode", ParamKind::integer, "0",
                   "The scores as scaled (0), after the first of the mask and the cap (1), after both (2), "
                   "or after the softmax (3)"},
                  {"mask_first", ParamKind::flag, "0",
                   "Whether the mask is added before the cap, as up to ONNX 1.21"},
                  {"masking",
                   ParamKind::choice,
                   "",
                   "Whether a mask's -inf replaces a score or is added to it. With either, a NaN among the "
                   "masked values spreads, as "
                   "in separate nodes. By default a masked key takes no part",
                   false,
                   {"replaces", "adds"}},
                  {"guard",
                   ParamKind::choice,
                   "",
                   "Which queries give zeros where a plain softmax makes NaN: by default those whose keys "
                   "are all masked",
                   false,
                   {"masked", "none", "all"}},
                  {"softmax_precision", ParamKind::type, "",
                   "No effect: the softmax is in f32, or for f64 data in f64"}},
       .types = float_types(),
       .example = {{"rand:{T}:1x4x5x8", "rand:{T}:1x2x6x8", "rand:{T}:1x2x6x8"}, {"is_causal=1"}},
       .define = define_attention},
  };
}

}  // namespace tensorop
