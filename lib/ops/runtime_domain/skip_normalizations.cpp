// Normalisations with the sums that come before them in a transformer.

#include "ops/common.hpp"
#include "ops/runtime_domain/operators.hpp"

namespace tensorop {
namespace {

// The mean and the inverse deviation over the axes from `axis` on, in f32. Without `centres`, the mean is 0.
std::array<fusion::View, 2> statistics_from(Parts& parts, const fusion::View& x, std::size_t axis,
                                            bool centres) {
  Shape axes = first_axes(x.shape().size());
  axes.erase(axes.begin(), axes.begin() + static_cast<std::ptrdiff_t>(axis));
  const auto mean_of = [&](const fusion::View& values) {
    return parts.call("reduce_mean", {values}, {{"axes", axes}});
  };
  const fusion::View wide = parts.graph.cast(x, x.info.dtype == DType::f64 ? DType::f64 : DType::f32);
  const fusion::View mean = mean_of(wide);
  const fusion::View centred = centres ? parts.call("sub", {wide, mean}) : wide;
  const fusion::View variance = mean_of(parts.call("mul", {centred, centred}));
  const fusion::View inverse = parts.call(
      "rsqrt", {parts.call("add", {variance, parts.number(wide, parts.params.finite_real("epsilon"))})});
  return {parts.graph.cast(centres ? mean : parts.graph.filled(mean.info, 0), DType::f32),
          parts.graph.cast(inverse, DType::f32)};
}

std::vector<fusion::View> simplified_normalization(Parts& parts) {
  const fusion::View y = parts.call("rms_normalization", parts.inputs, parts.params_for("rms_normalization"));
  if (parts.outputs == 1) return {y};
  return {y, statistics_from(parts, parts[0], resolve_axis(parts.params, "axis", parts[0].info), false)[1]};
}

template <bool centres>
std::vector<fusion::View> skip_normalization(Parts& parts) {
  const TensorInfo& x = parts[0].info;
  if (x.rank() < 2) throw parts.refusal(0, "[batch, positions, hidden], or [tokens, hidden]");
  for (std::size_t input = 2; input < parts.inputs.size(); ++input)
    parts.require(input, {x.dtype, {x.shape.back()}});
  const fusion::View sum = parts.plus(parts.call("add", {parts[0], parts[1]}), parts.inputs.back());
  if (sum.info != x || parts[1].info.rank() < 2 || parts[1].shape().back() != x.shape.back())
    throw parts.refusal(1, fmt::format("{}, or the same for every sequence", describe(x)));
  const Json epsilon = parts.params_for("rms_normalization");
  const fusion::View y = centres ? parts.call("layer_normalization", {sum, parts[2], parts[3]}, epsilon)
                                 : parts.call("rms_normalization", {sum, parts[2]}, epsilon);
  if (parts.outputs > 1 && parts.params.flag("statistics")) {
    const auto [mean, inverse] = statistics_from(parts, sum, x.shape.size() - 1, centres);
    return {y, mean, inverse, sum};
  }
  const fusion::View nothing = parts.graph.add_constant(Tensor({DType::f32, {0}}));
  return {y, nothing, nothing, sum};
}

enum EmbedInput {
  word_ids,
  segment_ids,
  word_table,
  position_table,
  segment_table,
  embed_gamma,
  embed_beta,
  embed_mask,
  position_ids
};

std::vector<fusion::View> embed_normalization(Parts& parts) {
  const Shape tokens = parts.shape_of(word_ids, 2, "[batch, positions]");
  const DType type = parts[word_table].info.dtype;
  const std::int64_t hidden = parts.shape_of(word_table, 2, "[words, hidden]")[1];
  if (parts.has(segment_ids) != parts.has(segment_table))
    throw bad_input("only one of segment_ids and segment_embedding is given; wanted both or neither");
  for (const std::size_t table : {position_table, segment_table}) {
    if (parts.has(table))
      parts.require(table, {type, {parts.shape_of(table, 2, "[rows, hidden]")[0], hidden}});
  }
  for (const std::size_t input : {embed_gamma, embed_beta}) parts.require(input, {type, {hidden}});
  for (const std::size_t input : {segment_ids, embed_mask})
    parts.require(input, {parts[input].info.dtype, tokens});
  if (parts.has(position_ids) && parts[position_ids].shape() != Shape{1, tokens[1]})
    parts.require(position_ids, {parts[position_ids].info.dtype, tokens});
  if (!parts.has(position_ids) && parts[position_table].shape()[0] < tokens[1])
    throw parts.refusal(position_table, fmt::format("a row for each of the {} positions", tokens[1]));

  const auto rows = [&](std::size_t table, std::size_t ids) {
    if (!parts.has(ids)) return parts[ids];
    parts.require_within(ids, 0, parts[table].shape()[0] - 1, "a row of " + parts.schema.inputs[table].name);
    return parts.call("gather", {parts[table], parts[ids]});
  };
  const fusion::View positions = parts.has(position_ids)
                                     ? rows(position_table, position_ids)
                                     : parts.graph.sliced(parts[position_table], 0, 0, tokens[1]);
  const fusion::View sum = parts.plus(parts.call("add", {rows(word_table, word_ids), positions}),
                                      rows(segment_table, segment_ids));
  fusion::View lengths = parts.graph.filled({DType::i32, {tokens[0]}}, 0);
  if (parts.has(embed_mask)) {
    const fusion::View ones = parts.call("equal", {parts[embed_mask], parts.number(parts[embed_mask], 1)});
    lengths = parts.call("reduce_sum", {parts.graph.cast(ones, DType::i32)}, {{"axes", 1}, {"keepdims", 0}});
  }
  return {parts.call("layer_normalization", {sum, parts[embed_gamma], parts[embed_beta]},
                     parts.params_for("layer_normalization")),
          lengths, sum};
}

}  // namespace

std::vector<OperatorSchema> skip_normalization_operators() {
  const ParamSchema epsilon{"epsilon", ParamKind::real, "1e-12", "Added to the variance"};
  const TensorSchema gamma{"gamma", "[hidden]: the scale"};
  const TensorSchema bias = optional_tensor("bias", "[hidden], added before the normalisation");
  const OperatorSchema skip{.name = "skip_layer_normalization",
                            .summary = "layer_normalization of x + skip + bias, over the last axis",
                            .inputs = {{"x", "[batch, positions, hidden], or [tokens, hidden]"},
                                       {"skip", "Of that shape, or the same for every sequence"},
                                       gamma,
                                       optional_tensor("beta", "[hidden], added afterwards"),
                                       bias},
                            .outputs = {{"y", "Of x's shape"},
                                        optional_tensor("mean", "f32, with a last extent of 1"),
                                        optional_tensor("inv_std_var", "The same for the inverse deviation"),
                                        optional_tensor("sum", "x + skip + bias")},
                            .params = {epsilon,
                                       {"statistics", ParamKind::flag, "1",
                                        "If 0, mean and inv_std_var are empty, and cost nothing"}},
                            .types = float_types(),
                            .example = {{"rand:{T}:2x3x6", "rand:{T}:2x3x6", "rand:{T}:6"}},
                            .define = composed(skip_normalization<true>)};
  OperatorSchema simplified = skip;
  simplified.name = "skip_simplified_layer_normalization";
  simplified.summary = "The same with rms_normalization";
  simplified.inputs.erase(simplified.inputs.begin() + 3);
  simplified.define = composed(skip_normalization<false>);
  return {skip,
          simplified,
          {.name = "simplified_layer_normalization",
           .summary = "rms_normalization, as ONNX Runtime had it before ONNX did",
           .inputs = {{"x", "Any shape"}, {"scale", "Broadcasts to x"}},
           .outputs = {{"y", "Of x's shape and the scale's type"},
                       optional_tensor("inv_std_var", "f32, with extent 1 on the normalised axes")},
           .params = {{"axis", ParamKind::integer, "-1", "The first of the normalised axes"},
                      {"epsilon", ParamKind::real, "1e-05", "Added to the mean square"},
                      {"stash_type", ParamKind::type, "", "No effect: 16-bit floats are computed in f32"}},
           .types = float_types(),
           .example = {{"rand:{T}:4x6", "rand:{T}:6"}},
           .define = composed(simplified_normalization)},
          {.name = "embed_layer_normalization",
           .summary = "layer_normalization of the sum of word, position and segment embeddings",
           .inputs = {{"input_ids", "i32 [batch, positions]"},
                      optional_tensor("segment_ids", "Of that shape"),
                      {"word_embedding", "[words, hidden]"},
                      {"position_embedding", "[positions or more, hidden]"},
                      optional_tensor("segment_embedding", "[segments, hidden]"),
                      gamma,
                      {"beta", "[hidden]"},
                      optional_tensor("mask", "As the ids: 1 for each word"),
                      optional_tensor("position_ids", "[batch or 1, positions]")},
           .outputs = {{"y", "[batch, positions, hidden]"},
                       optional_tensor("mask_index", "i32 [batch]: the ones in the mask"),
                       optional_tensor("embedding_sum", "What is normalised")},
           .params = {epsilon, {"mask_index_type", ParamKind::integer, "", "No effect"}},
           .types = float_types(),
           .example = {{"rand:i32:2x3:0..4", "none", "rand:{T}:5x6", "rand:{T}:4x6", "none", "rand:{T}:6",
                        "rand:{T}:6"}},
           .define = composed(embed_normalization),
           .data_input = word_table}};
}

}  // namespace tensorop
