#include <fmt/ranges.h>

#include "families/map/formulas.hpp"
#include "testing/properties/draw_parts.hpp"
#include "testing/properties/draws.hpp"

namespace tensorop {
namespace {

void maybe_set(Generator& generator, int rarity, Request& request, std::string param) {
  if (generator.one_in(rarity)) request.params.push_back(std::move(param));
}

std::string attention_mask(Generator& shapes, DType type, Shape scores) {
  for (std::size_t axis = 0; axis < 3; ++axis) scores[axis] = shapes.one_in(2) ? 1 : scores[axis];
  if (shapes.one_in(5)) scores[3] = shapes.between(1, scores[3]);
  return random_source(type, scores, type == DType::boolean ? "" : ":-3..3");
}

ShapeDrawer attention_calls(Generator& generator) {
  const DType type = draw_type(generator, "attention");
  const std::optional<DType> mask = generator.pick<std::optional<DType>>({{}, {}, DType::boolean, type});
  const int cache = generator.pick({0, 0, 1, 2});
  const std::int64_t size = generator.pick({5, 8, 40, 64, 64, 80, 128, 136});
  const std::int64_t value_size = generator.one_in(4) ? generator.pick({3, 16, 72}) : size;
  Request common{.op = "attention", .outputs = generator.pick({1, 1, 1, 3, 4})};
  maybe_set(generator, 5, common, "softcap=0.8");
  maybe_set(generator, 3, common, "mask_first=1");
  common.params.push_back(
      fmt::format("qk_matmul_output_mode={}", common.outputs == 4 ? generator.between(0, 3) : 0));
  return [=, turn = 0](Generator& shapes) mutable {
    const bool decodes = turn++ % 3 == 2;
    const std::int64_t batch = shapes.between(1, 2);
    const std::int64_t kv_heads = shapes.between(1, 2);
    const std::int64_t heads = kv_heads * shapes.pick({1, 1, 2, 3});
    const std::int64_t queries = decodes ? shapes.between(1, 3) : shapes.between(1, 150);
    const std::int64_t keys = decodes ? shapes.between(500, 6000) : shapes.between(1, 200);
    const std::int64_t past = cache == 1 ? shapes.between(0, 70) : 0;
    const bool packed = shapes.one_in(3);
    const auto source = [&](std::int64_t count, std::int64_t positions, std::int64_t width) {
      return random_source(
          type, packed ? Shape{batch, positions, count * width} : Shape{batch, count, positions, width},
          ":-2..2");
    };
    Request request = common;
    request.params.insert(request.params.end(),
                          {fmt::format("q_num_heads={}", heads), fmt::format("kv_num_heads={}", kv_heads)});
    maybe_set(shapes, 2, request, "is_causal=1");
    maybe_set(shapes, 4, request, "scale=0.37");
    maybe_set(shapes, 5, request, fmt::format("left_window_size={}", shapes.between(0, 90)));
    maybe_set(shapes, 5, request, fmt::format("right_window_size={}", shapes.between(0, 90)));
    request.inputs = {source(heads, queries, size), source(kv_heads, keys, size),
                      source(kv_heads, keys, value_size),
                      mask ? attention_mask(shapes, *mask, {batch, heads, queries, past + keys}) : "none"};
    for (const std::int64_t width : {size, value_size})
      request.inputs.push_back(cache == 1 ? random_source(type, {batch, kv_heads, past, width}) : "none");
    if (cache == 2) request.inputs.push_back(random_source(DType::i64, {batch}, fmt::format(":0..{}", keys)));
    return request;
  };
}

ShapeDrawer rotary_calls(Generator& generator) {
  const DType type = draw_type(generator, "rotary_embedding");
  const std::int64_t pairs = generator.pick({1, 3, 8, 32});
  const std::int64_t size = 2 * pairs + generator.pick({0, 0, 2, 16});
  const bool has_ids = generator.one_in(2);
  Request common{"rotary_embedding", {fmt::format("rotary_embedding_dim={}", 2 * pairs), "num_heads=3"}};
  maybe_set(generator, 2, common, "interleaved=1");
  return [=](Generator& shapes) {
    const std::int64_t batch = shapes.between(1, 3);
    const Shape tokens{shapes.one_in(3) ? 1 : batch, shapes.between(1, 70)};
    const std::string angles =
        random_source(type, has_ids ? Shape{50, pairs} : Shape{tokens[0], tokens[1], pairs});
    Request request = common;
    request.inputs = {random_source(type, shapes.one_in(2) ? Shape{batch, 3, tokens[1], size}
                                                           : Shape{batch, tokens[1], 3 * size}),
                      angles, angles};
    if (has_ids) request.inputs.push_back(random_source(DType::i64, tokens, ":0..49"));
    return request;
  };
}

ShapeDrawer einsum_calls(Generator& generator) {
  const DType type = draw_type(generator, "einsum");
  return [=](Generator& shapes) {
    Shape extents;
    for (int letter = 0; letter < 5; ++letter) extents.push_back(shapes.pick({1, 2, 3, 8, 17}));
    Request request{"einsum"};
    std::vector<std::string> terms(shapes.between(1, 3));
    std::string output;
    for (std::string& term : terms) {
      Shape shape;
      for (std::int64_t axes = shapes.between(1, 3); axes > 0; --axes) {
        const auto letter = static_cast<char>('a' + shapes.between(0, 4));
        term += letter;
        shape.push_back(shapes.one_in(12) ? 1 : extents[letter - 'a']);
        if (output.find(letter) == std::string::npos && shapes.one_in(2))
          output.insert(shapes.between(0, std::ssize(output)), 1, letter);
      }
      request.inputs.push_back(random_source(type, shape));
    }
    request.params = {fmt::format("equation={}->{}", fmt::join(terms, ","), output)};
    return request;
  };
}

ShapeDrawer recurrent_calls(const std::string& op, std::int64_t gates, Generator& generator) {
  const DType type = draw_type(generator, op);
  const std::string direction = generator.pick({"forward", "reverse", "bidirectional"});
  const std::int64_t directions = direction == "bidirectional" ? 2 : 1;
  Request common{.op = op, .params = {"direction=" + direction}, .outputs = gates == 4 ? 3 : 2};
  std::vector<std::string> names(directions * std::max<std::int64_t>(gates - 1, 1));
  for (std::string& name : names)
    name = generator.pick({"Relu", "Tanh", "Sigmoid", "Affine", "LeakyRelu", "ScaledTanh", "HardSigmoid",
                           "Elu", "Softsign", "Softplus"});
  const bool unusual = generator.one_in(2);
  if (unusual)
    common.params.insert(common.params.end(), {fmt::format("activations={}", fmt::join(names, ",")),
                                               "activation_alpha=0.3,0.6", "clip=0.9"});
  if (gates > 1) maybe_set(generator, 2, common, gates == 3 ? "linear_before_reset=1" : "input_forget=1");
  const std::uint64_t given = generator.bits();
  return [=](Generator& shapes) {
    const std::int64_t steps = shapes.between(0, unusual ? 6 : 40);
    const std::int64_t batch = shapes.between(1, 9);
    const std::int64_t features = shapes.between(1, 40);
    const std::int64_t hidden = shapes.between(1, 40);
    const bool batch_first = shapes.one_in(3);
    const std::string state = random_source(
        type, batch_first ? Shape{batch, directions, hidden} : Shape{directions, batch, hidden});
    Request request = common;
    request.params.push_back(fmt::format("layout={:d}", batch_first));
    request.inputs = {
        random_source(type, batch_first ? Shape{batch, steps, features} : Shape{steps, batch, features}),
        random_source(type, {directions, gates * hidden, features}),
        random_source(type, {directions, gates * hidden, hidden}, ":-0.3..0.3"),
        random_source(type, {directions, 2 * gates * hidden}),
        random_source(DType::i32, {batch}, fmt::format(":0..{}", steps)),
        state,
        state,
        random_source(type, {directions, 3 * hidden})};
    request.inputs.resize(gates == 4 ? 8 : 6);
    for (std::size_t i = 3; i < request.inputs.size(); ++i) {
      if ((given >> i & 1) != 0) request.inputs[i] = "none";
    }
    return request;
  };
}

ShapeDrawer causal_conv_calls(Generator& generator) {
  const DType type = draw_type(generator, "causal_conv_with_state");
  const std::int64_t taps = generator.pick({1, 2, 4, 4, 9});
  const Request common{.op = "causal_conv_with_state",
                       .params = {generator.pick({"activation=none", "activation=silu"})},
                       .outputs = 2};
  return [=](Generator& shapes) {
    const Shape x{shapes.between(1, 3), draw_channels(shapes), shapes.between(0, shapes.pick({3, 300}))};
    Request request = common;
    request.inputs = {random_source(type, x, ":-4..4"), random_source(type, {x[1], 1, taps}),
                      shapes.one_in(2) ? random_source(type, {x[1]}) : "none",
                      shapes.one_in(2) ? random_source(type, {x[0], x[1], taps - 1}) : "none"};
    return request;
  };
}

ShapeDrawer linear_attention_calls(Generator& generator) {
  const DType type = draw_type(generator, "linear_attention");
  const std::string rule = generator.pick({"linear", "gated", "delta", "gated_delta"});
  const std::int64_t key_size = generator.pick({1, 5, 16, 64});
  const bool fades_by_row = generator.one_in(2);
  return [=, turn = 0](Generator& shapes) mutable {
    const std::int64_t batch = shapes.between(1, 2);
    // The longest need several launches.
    const std::int64_t steps = turn++ % 3 == 2 ? shapes.between(300, 700) : shapes.between(0, 20);
    const std::int64_t heads = shapes.between(1, 3);
    const std::int64_t group = shapes.pick({1, 1, 3});
    const std::int64_t value_size = shapes.between(1, 40);
    const auto each_step = [&](std::int64_t count, std::string_view bounds = "") {
      return random_source(type, {batch, steps, count}, bounds);
    };
    Request request{.op = "linear_attention",
                    .params = {"update_rule=" + rule, fmt::format("q_num_heads={}", heads * group),
                               fmt::format("kv_num_heads={}", heads)},
                    .outputs = 2};
    maybe_set(shapes, 3, request, "scale=0.37");
    request.inputs = {
        each_step(heads * group * key_size),
        each_step(heads * key_size,
                  fmt::format(":-{0}..{0}", std::sqrt(2.0 / static_cast<double>(key_size)))),
        each_step(heads * value_size),
        shapes.one_in(2)
            ? random_source(shapes.pick({type, computed_type(type)}), {batch, heads, key_size, value_size})
            : "none",
        rule.starts_with("gated")
            ? each_step(fades_by_row ? heads * key_size : heads, shapes.pick({":-2..0", ":-0.01..0"}))
            : "none",
        rule.ends_with("delta") ? each_step(shapes.one_in(2) ? heads : 1, ":0..1") : "none"};
    return request;
  };
}

std::int64_t draw_transform_length(Generator& shapes, int turn) {
  if (turn % 3 == 2) return shapes.pick({131'072, 100'003, 120'000});
  return shapes.one_in(2) ? shapes.between(1, 40) : shapes.pick({64, 400, 512, 1001, 1031});
}

ShapeDrawer dft_calls(Generator& generator) {
  Request common{"dft", {"axis=1"}};
  maybe_set(generator, 2, common, "inverse=1");
  maybe_set(generator, 2, common, "onesided=1");
  return [=, type = draw_type(generator, "dft"), turn = 0](Generator& shapes) mutable {
    const std::int64_t length = draw_transform_length(shapes, turn++);
    const std::int64_t most = length > 2000 ? 1 : 4;
    Request request = common;
    maybe_set(shapes, 3, request, fmt::format("dft_length={}", shapes.between(1, 70)));
    request.inputs = {random_source(
        type, {shapes.between(1, most), length, shapes.between(1, most), shapes.between(1, 2)})};
    return request;
  };
}

ShapeDrawer stft_calls(Generator& generator) {
  return [type = draw_type(generator, "stft")](Generator& shapes) {
    const std::int64_t length = draw_transform_length(shapes, 0);
    Request request{"stft",
                    {fmt::format("frame_step={}", shapes.between(1 + length / 8, 2 * length)),
                     fmt::format("frame_length={}", length)},
                    {random_source(type, {shapes.between(1, 3), shapes.between(length, 5 * length),
                                          shapes.between(1, 2)})}};
    maybe_set(shapes, 2, request, "onesided=0");
    if (shapes.one_in(2)) request.inputs.push_back(random_source(type, {length}));
    return request;
  };
}

ShapeDrawer filter_calls(Generator& generator) {
  const std::string op =
      generator.pick({"hann_window", "hamming_window", "blackman_window", "mel_weight_matrix"});
  return [op, type = draw_type(generator, op)](Generator& shapes) {
    const std::int64_t size = shapes.between(1, shapes.pick({4, 2000}));
    Request request{op, {fmt::format("size={}", size), fmt::format("periodic={}", shapes.between(0, 1))}};
    if (op == "mel_weight_matrix") {
      request.params = {fmt::format("dft_length={}", size),
                        fmt::format("num_mel_bins={}", shapes.between(1, 80)), "sample_rate=16000",
                        "lower_edge_hertz=55", "upper_edge_hertz=7600"};
    }
    request.params.push_back(fmt::format("output_datatype={}", name_of(type)));
    return request;
  };
}

}  // namespace

std::vector<Theme> sequence_themes() {
  return {{"attention", 2, attention_calls},
          {"rotary", 1, rotary_calls},
          {"einsum", 1, einsum_calls},
          {"rnn", 1, std::bind_front(recurrent_calls, "rnn", 1)},
          {"gru", 1, std::bind_front(recurrent_calls, "gru", 3)},
          {"lstm", 1, std::bind_front(recurrent_calls, "lstm", 4)},
          {"causal convolutions", 1, causal_conv_calls},
          {"linear attention", 1, linear_attention_calls},
          {"dft", 1, dft_calls},
          {"stft", 1, stft_calls},
          {"signal filters", 1, filter_calls}};
}

}  // namespace tensorop
