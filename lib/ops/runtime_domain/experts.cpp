// Mixtures of experts. With few tokens, each choice of an expert gathers that one's weights. With many, every
// expert takes every token, and the results that were chosen are gathered.

#include "ops/common.hpp"
#include "ops/runtime_domain/operators.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

class Mixture {
 public:
  Mixture(Parts& parts, bool is_quantized)
      : parts_(parts),
        graph_(parts.graph),
        is_quantized_(is_quantized),
        type_(parts[0].info.dtype),
        tokens_(parts.shape_of(1, 2, "[tokens, experts]")[0]),
        experts_(parts[1].shape()[1]),
        chosen_(parts.params.integer("k", {1, experts_})),
        gathers_weights_(tokens_ * chosen_ <= experts_) {
    const TensorInfo& x = parts[0].info;
    if (x.rank() < 2 || x.rank() > 3 || x.shape.back() == 0 || x.elements() != tokens_ * x.shape.back())
      throw parts.refusal(
          0, fmt::format("[{0}, hidden], or [batch, positions, hidden] with {0} tokens", tokens_));
    parts.require(1, {type_, parts[1].shape()});
    if (is_quantized) bits_ = parts.params.integer("expert_weight_bits");
    if (bits_ != 2 && bits_ != 4 && bits_ != 8)
      throw bad_input("parameter 'expert_weight_bits' is {}; wanted 2, 4 or 8", bits_);
    if (const std::size_t bias = weights_at(3) - 1; parts.has(bias) && !parts.has(weights_at(2)))
      throw parts.refusal(bias, "none without the weights of fc3");
    hidden_ = x.shape.back();
    inner_ = parts[weights_at(1)].info.elements() * 8 / bits_ / (experts_ * hidden_);
  }

  fusion::View result() {
    const std::vector<fusion::View> best = graph_.call_all("top_k", {parts_[1]}, {{"k", chosen_}}, 2);
    indices_ =
        gathers_weights_ ? best[1].reshaped({tokens_ * chosen_}) : parts_.counting(DType::i64, experts_);
    fusion::View x = parts_[0].reshaped({1, tokens_, hidden_});
    if (gathers_weights_)
      x = graph_.broadcast(x.reshaped({tokens_, 1, hidden_}), {tokens_, chosen_, hidden_})
              .reshaped({tokens_ * chosen_, 1, hidden_});
    fusion::View each = layer(1, activated(x), hidden_);
    const Shape by_choice{tokens_, chosen_, hidden_};
    if (!gathers_weights_) {
      const fusion::View first_row =
          parts_.call("mul", {best[1], parts_.number(best[1], static_cast<double>(tokens_))});
      const fusion::View rows =
          parts_.call("add", {first_row, parts_.counting(DType::i64, tokens_).reshaped({tokens_, 1})});
      each = parts_.call("gather", {each.reshaped({experts_ * tokens_, hidden_}), rows});
    }
    // QMoE always takes the softmax of the chosen ones alone.
    const fusion::View shares =
        is_quantized_ || parts_.params.flag("normalize_routing_weights")
            ? softened(best[0])
            : parts_.call("gather_elements", {softened(parts_[1]), best[1]}, {{"axis", 1}});
    const fusion::View sums = parts_.call("mat_mul", {shares.reshaped({tokens_, 1, chosen_}),
                                                      graph_.cast(each.reshaped(by_choice), DType::f32)});
    return graph_.cast(sums, type_).reshaped(parts_[0].shape());
  }

 private:
  // For the layers fc1, fc2 and fc3, from 0.
  [[nodiscard]] std::size_t weights_at(std::size_t layer) const {
    return 2 + layer * (is_quantized_ ? 3 : 2);
  }

  fusion::View softened(const fusion::View& logits) {
    return parts_.call("softmax", {graph_.cast(logits, DType::f32)});
  }

  fusion::View selected(const fusion::View& by_expert) {
    return gathers_weights_ ? parts_.call("gather", {by_expert, indices_}) : by_expert;
  }

  fusion::View decoded(std::size_t layer, const Shape& shape) {
    const std::size_t scales = weights_at(layer) + 1;
    const std::size_t zeros = weights_at(3) + layer;
    const bool has_blocks = parts_.params.integer("block_size", {0, max_span}) > 0;
    const std::int64_t block =
        has_blocks ? parts_.params.integer("block_size") : std::max<std::int64_t>(shape[2], 1);
    const Shape table{shape[0], shape[1], divide_up(shape[2], block)};
    if (!parts_.has(scales)) throw parts_.refusal(scales, "the scales of those weights");
    parts_.require(scales, {parts_[scales].info.dtype, has_blocks ? table : Shape{shape[0], shape[1]}});
    fusion::View zero_points = parts_[zeros];
    if (has_blocks) parts_.require(zeros, {DType::u8, {shape[0], shape[1], divide_up(table[2] * bits_, 8)}});
    if (!has_blocks && parts_.has(zeros)) zero_points = one_to_a_byte(zeros, shape[1]).reshaped(table);
    const fusion::View codes = parts_[weights_at(layer)].reshaped({shape[0], shape[1], shape[2] * bits_ / 8});
    return graph_.cast(
        parts_.call("gather_block_quantized", {codes, indices_, parts_[scales].reshaped(table), zero_points},
                    {{"quantize_axis", 2}, {"block_size", block}, {"bits", bits_}}),
        type_);
  }

  // Zero points that are packed across the rows, each in the lowest bits of a byte of its own.
  fusion::View one_to_a_byte(std::size_t input, std::int64_t rows) {
    const std::int64_t bytes = divide_up(rows * bits_, 8);
    parts_.require(input, {DType::u8, {experts_, bytes}});
    const fusion::View shifts = parts_.call("range", {}, {{"limit", 8}, {"delta", bits_}, {"dtype", "u8"}});
    const fusion::View fields = parts_.call(
        "bit_shift", {parts_[input].reshaped({experts_, bytes, 1}), shifts}, {{"direction", "RIGHT"}});
    return graph_.sliced(fields.reshaped({experts_, bytes * 8 / bits_}), 1, 0, rows);
  }

  // x is [choices or 1, rows, terms]. Older files give the same weights with their last two extents swapped.
  fusion::View layer(std::size_t number, const fusion::View& x, std::int64_t width) {
    const std::size_t input = weights_at(number);
    const Shape shape{experts_, width, x.shape()[2]};
    const TensorInfo stored{is_quantized_ ? DType::u8 : type_, {shape[0], shape[1], shape[2] * bits_ / 8}};
    const TensorInfo& given = parts_[input].info;
    const TensorInfo older{stored.dtype, {shape[0], shape[2], shape[1] * bits_ / 8}};
    if ((given != stored && given != older) || given.elements() * 8 != product(shape) * bits_ ||
        shape[2] * bits_ % 8 != 0)
      throw parts_.refusal(input, describe(stored));
    const fusion::View weights =
        is_quantized_ ? decoded(number, shape) : selected(parts_[input].reshaped(shape));
    const fusion::View sums = parts_.call("mat_mul", {x, graph_.transposed(weights, {0, 2, 1})});
    const std::size_t bias = weights_at(number + 1) - 1;
    parts_.require(bias, {type_, {experts_, width}});
    return parts_.has(bias)
               ? parts_.call("add", {sums, selected(parts_[bias].reshaped({experts_, 1, width}))})
               : sums;
  }

  fusion::View gated(const fusion::View& x) {
    const std::int64_t order = parts_.params.integer("swiglu_fusion", {0, 2});
    fusion::View gate;
    fusion::View linear;
    if (parts_.has(weights_at(2))) {
      gate = layer(0, x, inner_);
      linear = layer(2, x, inner_);
    } else {
      const fusion::View both = layer(0, x, 2 * inner_);
      gate = graph_.sliced(both, 2, 0, inner_, order == 2 ? 1 : 2);
      linear = graph_.sliced(both, 2, order == 2 ? inner_ : 1, inner_, order == 2 ? 1 : 2);
    }
    if (const double limit = parts_.params.real("swiglu_limit");
        std::isfinite(limit) && is_in_range(type_, limit)) {
      gate = parts_.call("clip", {gate}, {{"max", limit}});
      linear = parts_.call("clip", {linear}, {{"min", -limit}, {"max", limit}});
    }
    linear =
        parts_.call("add", {linear, parts_.number(linear, parts_.params.finite_real("activation_beta"))});
    return parts_.call("swiglu", {gate, linear}, {{"alpha", parts_.params.finite_real("activation_alpha")}});
  }

  fusion::View activated(const fusion::View& x) {
    const std::string name = parts_.params.text("activation_type");
    if (name == "swiglu") return gated(x);
    fusion::View y = layer(0, x, inner_);
    if (name == "gelu") y = parts_.call("gelu", {y}, {{"approximate", "tanh"}});
    if (name == "relu" || name == "silu") y = parts_.call(name == "relu" ? "relu" : "swish", {y});
    return parts_.has(weights_at(2)) ? parts_.call("mul", {y, layer(2, x, inner_)}) : y;
  }

  Parts& parts_;
  fusion::Graph& graph_;
  bool is_quantized_;
  DType type_;
  std::int64_t tokens_;
  std::int64_t experts_;
  std::int64_t chosen_;
  bool gathers_weights_;
  std::int64_t bits_ = 8;  // For floats too, where it counts elements.
  std::int64_t hidden_ = 0;
  std::int64_t inner_ = 0;
  fusion::View indices_;  // The expert of each matrix in a layer's batch.
};

OperatorSchema mixture(bool is_quantized) {
  OperatorSchema schema{
      .name = is_quantized ? "qmoe" : "moe",
      .summary =
          is_quantized
              ? "The same with quantised weights, and shares that always add up to 1"
              : "A mixture of experts: each token takes the k with the highest logits, by their softmax",
      .inputs = {{"x", "[tokens, hidden], or [batch, positions, hidden]"},
                 {"router_probs", "[tokens, experts]: the logits"}},
      .outputs = {{"y", "Of x's shape"}},
      .params = {{"k", ParamKind::integer, "1", "Experts for each token"},
                 {"activation_type",
                  ParamKind::choice,
                  "relu",
                  "gelu is the form with tanh",
                  false,
                  {"relu", "gelu", "silu", "swiglu", "identity"}},
                 {"normalize_routing_weights", ParamKind::flag, "0",
                  "Whether the chosen experts' shares add up to 1"},
                 {"swiglu_fusion", ParamKind::integer, "0",
                  "Without fc3, fc1 has gates and values in turn, or with 2 all the gates first"},
                 {"swiglu_limit", ParamKind::real, "inf", "What gates and values are clipped to"},
                 {"activation_alpha", ParamKind::real, "1",
                  "swiglu is gate * sigmoid(alpha * gate) * (value + beta)"},
                 {"activation_beta", ParamKind::real, "0", "That beta"},
                 {"use_sparse_mixer", ParamKind::flag, "0",
                  "No effect, as in ONNX Runtime's processor kernel"}},
      .types = model_float_types(),
      .example = {{"rand:{T}:3x8", "rand:{T}:3x4", "rand:{T}:4x6x8", "none", "rand:{T}:4x8x6"}, {"k=2"}},
      .define =
          composed(is_quantized ? +[](Parts& parts) { return std::vector{Mixture(parts, true).result()}; }
                                : +[](Parts& parts) { return std::vector{Mixture(parts, false).result()}; }),
      .matrix_product = true};
  const std::array shapes{"[experts, inner, hidden], or with 2 * inner for swiglu",
                          "[experts, hidden, inner]",
                          "[experts, inner, hidden], whose result multiplies the activation's"};
  for (const int layer : {1, 2, 3}) {
    const std::string packing = is_quantized ? "; u8, with codes packed along the last axis" : "";
    schema.inputs.push_back({fmt::format("fc{}_weights", layer), shapes.at(layer - 1) + packing, layer == 3});
    if (is_quantized)
      schema.inputs.push_back(
          {fmt::format("fc{}_scales", layer), "One for each row, or for each of its blocks", layer == 3});
    schema.inputs.push_back(optional_tensor(fmt::format("fc{}_bias", layer), "One for each row"));
  }
  if (!is_quantized) return schema;
  for (const int layer : {1, 2, 3})
    schema.inputs.push_back(
        optional_tensor(fmt::format("fc{}_zero_points", layer),
                        "As the scales, packed along the last axis; by default the middle code"));
  schema.params.insert(schema.params.end(), {{"expert_weight_bits", ParamKind::integer, "4", "2, 4 or 8"},
                                             {"block_size", ParamKind::integer, "0",
                                              "The weights that share a scale; 0 for a row"}});
  schema.example.inputs = {"rand:{T}:1x8", "rand:{T}:1x4",  "rand:u8:4x6x4",        "rand:{T}:4x6:0.1..0.2",
                           "none",         "rand:u8:4x8x3", "rand:{T}:4x8:0.1..0.2"};
  return schema;
}

}  // namespace

std::vector<OperatorSchema> expert_operators() {
  return {mixture(false), mixture(true)};
}

}  // namespace tensorop
