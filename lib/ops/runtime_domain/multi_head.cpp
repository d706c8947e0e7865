// The attention of ONNX Runtime's optimised encoders and decoders, whose masks are in its own forms.

#include "ops/common.hpp"
#include "ops/quantized/quantized.hpp"
#include "ops/runtime_domain/operators.hpp"

namespace tensorop {
namespace {

// q is [batch, positions, heads * size]. So are k and v, or else they are [batch, heads, positions, size].
struct Heads {
  fusion::View q;
  fusion::View k;
  fusion::View v;
  std::int64_t past = 0;  // How many of the keys are earlier ones.

  [[nodiscard]] std::int64_t keys() const { return k.shape().end()[-2]; }
};

std::int64_t head_count(const Parts& parts) {
  return parts.params.integer("num_heads", {1, INT32_MAX});
}

fusion::View heads_first(Parts& parts, const fusion::View& x) {
  if (x.info.rank() == 4) return x;
  const Shape& shape = x.shape();
  const std::int64_t heads = head_count(parts);
  if (shape[2] % heads != 0)
    throw bad_input("parameter 'num_heads' is {}; wanted a divisor of {}", heads, shape[2]);
  return parts.graph.transposed(x.reshaped({shape[0], shape[1], heads, shape[2] / heads}), {0, 2, 1, 3});
}

void put_behind(Parts& parts, const fusion::View& past_keys, const fusion::View& past_values, Heads& heads) {
  heads.past = past_keys.shape()[2];
  heads.k = parts.call("concat", {past_keys, heads_first(parts, heads.k)}, {{"axis", 2}});
  heads.v = parts.call("concat", {past_values, heads_first(parts, heads.v)}, {{"axis", 2}});
}

// Whether each key takes part, as [batch, 1, queries or 1, keys].
fusion::View kept_keys(Parts& parts, std::size_t input, const Heads& heads) {
  const fusion::View& mask = parts[input];
  const std::int64_t batch = heads.q.shape()[0];
  require_among("the mask", mask.info.dtype, {DType::i32, DType::i64});
  if (mask.shape() == Shape{batch, heads.keys()} ||
      mask.shape() == Shape{batch, heads.q.shape()[1], heads.keys()}) {
    const Shape shape{batch, 1, mask.info.rank() == 3 ? mask.shape()[1] : 1, heads.keys()};
    return parts.call("greater", {mask.reshaped(shape), parts.number(mask, 0)});
  }
  const std::int64_t count = mask.info.rank() == 1 ? mask.shape()[0] : -1;
  if (count != batch && count != 2 * batch && count != 3 * batch + 2) {
    throw parts.refusal(
        input, fmt::format("{0} lengths, {1} ends and starts, or a mask of {0}x{2} or {0}x{3}x{2}", batch,
                           2 * batch, heads.keys(), heads.q.shape()[1]));
  }
  const fusion::View places = parts.counting(mask.info.dtype, heads.keys());
  const auto limits = [&](std::int64_t first) {
    return parts.graph.sliced(mask, 0, first, batch).reshaped({batch, 1, 1, 1});
  };
  const fusion::View before_end = parts.call("less", {places, limits(0)});
  return count != 2 * batch
             ? before_end
             : parts.call("and", {before_end, parts.call("greater_or_equal", {places, limits(batch)})});
}

// What is added to the scores; absent if nothing is.
fusion::View score_addend(Parts& parts, std::size_t mask, const fusion::View& bias, const Heads& heads) {
  const DType type = heads.q.info.dtype;
  if (!bias.info.absent &&
      (bias.info.dtype != type || bias.info.rank() != 4 || bias.shape()[3] != heads.keys()))
    throw bad_input("attention_bias is {}; wanted {} [batch or 1, heads or 1, queries, {}]",
                    describe(bias.info), name_of(type), heads.keys());
  if (!parts.has(mask)) return bias;
  const double filter = parts.params.real("mask_filter_value");
  const TensorInfo number{is_in_range(type, filter) ? type : DType::f32, {}};
  const fusion::View masked = parts.call(
      "where",
      {kept_keys(parts, mask, heads), parts.graph.filled(number, 0), parts.graph.filled(number, filter)});
  return bias.info.absent ? masked : parts.call("add", {masked, parts.graph.cast(bias, number.dtype)});
}

// The result; and with `scores`, those as the last.
std::vector<fusion::View> attended(Parts& parts, const Heads& heads, const fusion::View& addend,
                                   bool scores = false) {
  Json params{{"q_num_heads", head_count(parts)}, {"kv_num_heads", head_count(parts)}};
  if (parts.params.real("scale") != 0) params["scale"] = parts.params.real("scale");
  if (parts.params.flag("unidirectional") && heads.q.shape()[1] > 1) params["right_window_size"] = heads.past;
  if (scores) params["qk_matmul_output_mode"] = 2;
  return parts.graph.call_all("attention", {heads.q, heads.k, heads.v, addend}, params, scores ? 4 : 1);
}

// From the three projections side by side. The result, and the keys and values stacked.
std::vector<fusion::View> self_attention(Parts& parts, const fusion::View& all, const Shape& widths,
                                         std::size_t mask, std::size_t past, const fusion::View& bias) {
  for (const char* name : {"do_rotary", "past_present_share_buffer"}) {
    if (parts.params.flag(name))
      throw unsupported("parameter '{}' is 1, which only ONNX Runtime's GPU kernels take", name);
  }
  const auto part = [&](std::int64_t first, std::int64_t width) {
    return parts.graph.sliced(all, 2, first, width);
  };
  Heads heads{part(0, widths[0]), part(widths[0], widths[1]), part(widths[0] + widths[1], widths[2])};
  if (parts.has(past)) {
    const Shape shape = parts.shape_of(past, 5, "[2, batch, heads, earlier keys, size]");
    parts.require(past, {all.info.dtype,
                         {2, all.shape()[0], head_count(parts), shape[3], widths[1] / head_count(parts)}});
    const auto half = [&](std::int64_t which) {
      return parts.graph.sliced(parts[past], 0, which, 1).reshaped({shape.begin() + 1, shape.end()});
    };
    put_behind(parts, half(0), half(1), heads);
  }
  const fusion::View y = attended(parts, heads, score_addend(parts, mask, bias, heads)).front();
  if (parts.outputs == 1) return {y};
  const fusion::View keys = heads_first(parts, heads.k);
  Shape stacked = keys.shape();
  stacked.insert(stacked.begin(), 2);
  return {y, parts.call("concat", {keys, heads_first(parts, heads.v)}, {{"axis", 0}}).reshaped(stacked)};
}

Shape projection_widths(const Parts& parts, DType real) {
  const std::int64_t depth = parts.shape_of(0, 3, "[batch, positions, features]")[2];
  const std::int64_t columns = parts.shape_of(1, 2, "[features, 3 * hidden]")[1];
  Shape widths(3, columns / 3);
  if (Params params = parts.params;
      std::ranges::count(parts.schema.params, "qkv_hidden_sizes", &ParamSchema::name) > 0 &&
      params.has("qkv_hidden_sizes"))
    widths = params.integers("qkv_hidden_sizes", 3, "for q, k and v", {0, INT32_MAX});
  parts.require(1, {parts[1].info.dtype, {depth, widths[0] + widths[1] + widths[2]}});
  parts.require(2, {real, {columns}});
  return widths;
}

std::vector<fusion::View> projected_attention(Parts& parts) {
  const Shape widths = projection_widths(parts, parts[0].info.dtype);
  const Shape& shape = parts[0].shape();
  const fusion::View all =
      parts.call("gemm", {parts[0].reshaped({shape[0] * shape[1], shape[2]}), parts[1], parts[2]});
  return self_attention(parts, all.reshaped({shape[0], shape[1], all.shape()[1]}), widths, 3, 4, parts[5]);
}

std::vector<fusion::View> quantized_attention(Parts& parts) {
  const Shape widths = projection_widths(parts, DType::f32);
  const fusion::View all =
      scaled_integer_product(parts, {parts[0], parts[1], parts[3], parts[4], parts[6], parts[7], parts[2]});
  return self_attention(parts, all, widths, 5, 8, {});
}

enum MultiHeadInput {
  mha_query,
  mha_key,
  mha_value,
  mha_bias,
  mha_mask,
  mha_score_bias,
  mha_past_key,
  mha_past_value,
  mha_beams
};

Heads given_heads(Parts& parts) {
  Heads heads{parts[mha_query], parts[mha_key], parts[mha_value]};
  // Of [batch, positions, heads, 2 or 3, size].
  const auto unpacked = [&](std::size_t input, std::int64_t count, std::int64_t which) {
    const Shape shape = parts.shape_of(
        input, 5, fmt::format("[batch, positions, heads, {}, size], or a key and a value apart", count));
    parts.require(input, {heads.q.info.dtype, {shape[0], shape[1], head_count(parts), count, shape[4]}});
    return parts.graph.sliced(parts[input], 3, which, 1).reshaped({shape[0], shape[1], shape[2] * shape[4]});
  };
  if (!parts.has(mha_key)) {
    heads = {unpacked(mha_query, 3, 0), unpacked(mha_query, 3, 1), unpacked(mha_query, 3, 2)};
  } else if (!parts.has(mha_value)) {
    heads = {heads.q, unpacked(mha_key, 2, 0), unpacked(mha_key, 2, 1)};
  }
  if (heads.q.info.rank() != 3) throw parts.refusal(mha_query, "[batch, positions, hidden]");
  if (heads.k.info.rank() < 3 || heads.k.info.rank() > 4 || heads.v.info.rank() != heads.k.info.rank())
    throw parts.refusal(mha_key,
                        "[batch, positions, hidden] or [batch, heads, positions, size], as the value");
  if (!parts.has(mha_bias)) return heads;
  const std::int64_t hidden = heads.q.shape()[2];
  const std::int64_t value_width =
      heads.v.shape().back() * (heads.v.info.rank() == 4 ? head_count(parts) : 1);
  parts.require(mha_bias, {heads.q.info.dtype, {2 * hidden + value_width}});
  if (heads.k.info.rank() == 3 && heads.k.shape()[2] != hidden)
    throw parts.refusal(mha_key, fmt::format("a last extent of {}, as the query has", hidden));
  const auto biased = [&](const fusion::View& x, std::int64_t first, std::int64_t width) {
    // Keys and values that come by heads are a cache, and have had theirs.
    return x.info.rank() == 4 ? x
                              : parts.call("add", {x, parts.graph.sliced(parts[mha_bias], 0, first, width)});
  };
  return {biased(heads.q, 0, hidden), biased(heads.k, hidden, hidden),
          biased(heads.v, 2 * hidden, value_width)};
}

// Each earlier key of a beam comes from the beam that `cache_indirection` names.
fusion::View from_beams(Parts& parts, const fusion::View& past) {
  const Shape table = parts.shape_of(mha_beams, 3, "[batch, beams, capacity]");
  const Shape& shape = past.shape();
  if (table[0] * table[1] != shape[0] || table[2] < shape[2])
    throw parts.refusal(mha_beams, "an entry for each beam and earlier key");
  parts.require_within(mha_beams, 0, table[1] - 1, "one of the beams");
  const Shape by_beam{table[0], table[1], shape[1], shape[2], shape[3]};
  const fusion::View beams =
      parts.graph.sliced(parts[mha_beams], 2, 0, shape[2]).reshaped({table[0], table[1], 1, shape[2], 1});
  return parts
      .call("gather_elements", {past.reshaped(by_beam), parts.graph.broadcast(beams, by_beam)}, {{"axis", 1}})
      .reshaped(shape);
}

std::vector<fusion::View> multi_head_attention(Parts& parts) {
  Heads heads = given_heads(parts);
  if (parts.has(mha_past_key) != parts.has(mha_past_value))
    throw bad_input("only one of past_key and past_value is given; wanted both or neither");
  std::array present{heads_first(parts, heads.k), heads_first(parts, heads.v)};
  if (parts.has(mha_past_key)) {
    const std::int64_t capacity = parts.shape_of(mha_past_key, 4, "[batch, heads, earlier keys, size]")[2];
    const std::int64_t fresh = heads.keys();
    const bool is_buffer = parts.params.has("past_sequence_length");
    const std::int64_t earlier =
        is_buffer ? parts.params.integer("past_sequence_length", {0, capacity - fresh}) : capacity;
    std::array<fusion::View, 2> past;
    for (const std::size_t i : {0, 1}) {
      const fusion::View& given = parts[mha_past_key + i];
      Shape wanted = present.at(i).shape();
      wanted[2] = capacity;
      parts.require(mha_past_key + i, {heads.q.info.dtype, wanted});
      past.at(i) = parts.graph.sliced(given, 2, 0, earlier);
      if (is_buffer) {
        const fusion::View rest = parts.graph.sliced(given, 2, earlier + fresh, capacity - earlier - fresh);
        present.at(i) = parts.call("concat", {past.at(i), present.at(i), rest}, {{"axis", 2}});
      }
      if (is_buffer && parts.has(mha_beams)) past.at(i) = from_beams(parts, past.at(i));
    }
    put_behind(parts, past[0], past[1], heads);
    if (!is_buffer) present = {heads.k, heads.v};
  }
  const std::vector<fusion::View> results =
      attended(parts, heads, score_addend(parts, mha_mask, parts[mha_score_bias], heads), parts.outputs > 3);
  return {results.front(), present[0], present[1], results.back()};
}

}  // namespace

std::vector<OperatorSchema> multi_head_operators() {
  const std::vector<ParamSchema> shared{
      {"num_heads", ParamKind::integer, "", "Of queries, keys and values", true},
      {"scale", ParamKind::real, "0", "0 stands for 1 / sqrt(size)"},
      {"mask_filter_value", ParamKind::real, "-10000", "What is added to the score of a key that is masked"},
      {"unidirectional", ParamKind::flag, "0", "Whether a query sees no key after its own position"}};
  const auto with = [&](std::vector<ParamSchema> more) {
    more.insert(more.begin(), shared.begin(), shared.end());
    return more;
  };
  const ParamSchema rotary{"do_rotary", ParamKind::flag, "0", "1 is unsupported"};
  const ParamSchema sharing{"past_present_share_buffer", ParamKind::flag, "0", "1 is unsupported"};
  const TensorSchema mask =
      optional_tensor("mask",
                      "i32: [batch] lengths, [2 * batch] ends and starts, or 1 for each key that takes part, "
                      "as [batch, keys] or [batch, queries, keys]");
  const TensorSchema score_bias =
      optional_tensor("attention_bias", "[batch or 1, heads or 1, queries, keys], added to the scores");
  const TensorSchema x{"x", "[batch, positions, features]"};
  const TensorSchema past =
      optional_tensor("past", "[2, batch, heads, earlier keys, size]: keys, then values");
  const std::vector<TensorSchema> stacked{
      {"y", "[batch, positions, hidden]"},
      optional_tensor("present", "As past, with the new keys and values")};
  const std::string scale = "rand:f32:1:0.005..0.01";
  return {
      {.name = "multi_head_attention",
       .summary = "attention, with biases, a mask for padding and a cache",
       .inputs = {{"query",
                   "[batch, queries, hidden]; or with keys and values, [batch, positions, heads, 3, size]"},
                  optional_tensor("key",
                                  "[batch, keys, hidden] or [batch, heads, keys, size]; or with values, "
                                  "[batch, keys, heads, 2, size]"),
                  optional_tensor("value", "As the key"),
                  optional_tensor("bias", "Those of the query, the key and the value, along one axis"),
                  mask,
                  score_bias,
                  optional_tensor("past_key", "[batch, heads, earlier keys, size]"),
                  optional_tensor("past_value", "The same for the values"),
                  optional_tensor("cache_indirection",
                                  "i32 [batch, beams, capacity]: the beam that has each earlier key")},
       .outputs = {{"y", "[batch, queries, hidden]"},
                   optional_tensor("present_key", "As past_key, with the new keys"),
                   optional_tensor("present_value", "The same for the values"),
                   optional_tensor("qk", "[batch, heads, queries, keys]: the scores before the softmax")},
       .params = with({ParamSchema{"past_sequence_length", ParamKind::integer, "",
                                   "If given, the past is a buffer of which so many keys are in use"}
                           .from_input(8)}),
       .types = model_float_types(),
       .example = {{"rand:{T}:2x3x8", "rand:{T}:2x5x8", "rand:{T}:2x5x8", "rand:{T}:24", "rand:i32:2:1..5"},
                   {"num_heads=2"}},
       .define = composed(multi_head_attention),
       .matrix_product = true},
      {.name = "ms_attention",
       .summary =
           "Attention of the domain com.microsoft: projects x to queries, keys and values, and attends",
       .inputs = {x,
                  {"weights", "[features, 3 * hidden]"},
                  optional_tensor("bias", "[3 * hidden]"),
                  mask,
                  past,
                  score_bias},
       .outputs = stacked,
       .params =
           with({{"qkv_hidden_sizes", ParamKind::integers, "", "The three widths, where the values' differs"},
                 rotary,
                 {"rotary_embedding_dim", ParamKind::integer, "", "No effect"},
                 sharing,
                 ParamSchema{"past_sequence_length", ParamKind::integer, "", "No effect"}.from_input(6)}),
       .types = model_float_types(),
       .example = {{"rand:{T}:2x3x6", "rand:{T}:6x24", "rand:{T}:24", "rand:i32:2x3:0..1"}, {"num_heads=2"}},
       .define = composed(projected_attention),
       .matrix_product = true},
      {.name = "qattention",
       .summary = "The same, with a projection of 8-bit integers",
       .inputs = {x,
                  {"weights", "i8 or u8 [features, 3 * hidden]"},
                  {"bias", "f32 [3 * hidden]"},
                  {"x_scale", "One f32"},
                  {"weight_scale", "f32: one element, or one for each column"},
                  mask,
                  optional_tensor("x_zero_point", "One element of x's type"),
                  optional_tensor("weight_zero_point", "As the scale, of the weights' type"),
                  past},
       .outputs = stacked,
       .params = with({rotary, sharing}),
       .types = byte_types(),
       .example = {{"rand:{T}:2x3x6", "rand:i8:6x24", "rand:f32:24", scale, scale}, {"num_heads=2"}},
       .define = composed(quantized_attention),
       .matrix_product = true}};
}

}  // namespace tensorop
