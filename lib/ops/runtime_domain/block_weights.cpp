// Weights that are quantised in blocks.

#include "reference/block_weights.hpp"

#include "families/gather/block_gather.hpp"
#include "families/gemm/block_product.hpp"
#include "families/generate/block_decoding.hpp"
#include "ops/gemm/gemm_work.hpp"
#include "ops/index_kernels.hpp"
#include "ops/runtime_domain/operators.hpp"
#include "plan/arithmetic.hpp"
#include "reference/tabulate.hpp"

namespace tensorop {
namespace {

enum NBitsInput { nbits_a, nbits_codes, nbits_scales, nbits_zero_points, nbits_groups, nbits_bias };

int code_bits(const Params& params) {
  const std::int64_t bits = params.integer("bits");
  if (bits != 2 && bits != 4 && bits != 8) throw bad_input("parameter 'bits' is {}; wanted 2, 4 or 8", bits);
  return static_cast<int>(bits);
}

std::int64_t power_of_two_block(const Params& params) {
  const std::int64_t block = params.integer("block_size", {16, 1 << 30});
  if (!std::has_single_bit(static_cast<std::uint64_t>(block)))
    throw bad_input("parameter 'block_size' is {}; wanted a power of two", block);
  return block;
}

// `tensors` are what the decoding reads.
reference::BlockWeights weights_in(const BlockDecoding& form, std::span<const Tensor> tensors) {
  const Tensor absent(TensorInfo::none());
  return {tensors[0].reshaped(form.codes.shape),
          tensors[1].reshaped(form.scales.shape),
          form.zero_points ? tensors[2].reshaped(form.zero_points->shape) : absent,
          form.groups ? tensors[form.zero_points ? 3 : 2] : absent,
          form.shape,
          form.axis,
          form.bits,
          form.block,
          form.codebook == Codebook::fp4   ? reference::fp4_table()
          : form.codebook == Codebook::nf4 ? reference::nf4_table()
                                           : std::span<const float>()};
}

// `places` are those among the operation's inputs of what the decoding reads.
void define_decoding(const BlockDecoding& form, const std::vector<int>& places, Operation& operation) {
  const TensorInfo output = form.output();
  set_output(operation, 0, output);
  count_bytes(operation, output.elements() * form.bits / 8 + output.bytes() / form.block);
  operation.flops = output.elements();
  operation.sum_length = 1;
  Step step{form.indices ? Problem(BlockGatherProblem{form}) : form.problem(), {}, {ValueId::output(0)}};
  std::ranges::transform(places, std::back_inserter(step.reads), ValueId::input);
  lower_to_steps(operation, {{step}});
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    std::vector<Tensor> tensors;
    for (const int place : places) tensors.push_back(inputs[place]);
    const reference::BlockWeights weights = weights_in(form, tensors);
    const AxisSplit split = split_at(form.shape, form.gather_axis, form.gather_axis + 1);
    return reference::tabulate(output.dtype, range, [&](std::int64_t index) {
      if (form.indices) {
        const std::int64_t row = index / split.inner;
        const std::int64_t count = tensors.back().elements();
        const std::int64_t chosen =
            modulo(to_signed(form.indices->dtype, tensors.back().bits(row % count)), split.length);
        index += (row / count * split.length + chosen - row) * split.inner;
      }
      return float_bits(output.dtype, weights.value(index));
    });
  };
}

// The weights as floats, as a step of a composition.
fusion::View decoded(Parts& parts, const BlockDecoding& form, std::vector<fusion::View> inputs) {
  std::erase_if(inputs, [](const fusion::View& view) { return view.info.absent; });
  Operation step{.name = parts.schema.name, .outputs = {{}}};
  std::vector<int> places;
  for (const fusion::View& input : inputs) {
    places.push_back(static_cast<int>(places.size()));
    step.inputs.push_back(input.info);
  }
  define_decoding(form, places, step);
  if (form.groups) {
    require_within(step, places.back(), "g_idx", {ValidValues::Kind::within, 0, form.scales.shape[1] - 1},
                   "one of the blocks");
  }
  return parts.graph.add_op({std::make_shared<const Operation>(std::move(step)), nullptr, inputs}).front();
}

// a times some weights, over its last axis.
fusion::View times_weights(Parts& parts, const fusion::View& weights, bool transposed,
                           const fusion::View& bias = {}) {
  Shape shape = parts[0].shape();
  const std::int64_t depth = weights.shape()[transposed ? 1 : 0];
  if (shape.empty() || shape.back() != depth)
    throw parts.refusal(0, fmt::format("a last extent of {}", depth));
  shape.pop_back();
  const fusion::View result = parts.call("gemm", {parts[0].reshaped({product(shape), depth}), weights, bias},
                                         {{"transB", transposed}});
  shape.push_back(result.shape()[1]);
  return result.reshaped(shape);
}

// Checks the inputs against the parameters.
BlockDecoding nbits_form(const Params& params, std::span<const TensorInfo> inputs) {
  const std::int64_t depth = params.integer("K", {0, INT32_MAX});
  const std::int64_t columns = params.integer("N", {0, INT32_MAX});
  const int bits = code_bits(params);
  const std::int64_t block = power_of_two_block(params);
  const std::int64_t blocks = divide_up(depth, block);
  const DType type = inputs[nbits_a].dtype;
  const auto has = [&](std::size_t input) { return input < inputs.size() && !inputs[input].absent; };
  // Older files have their tables along one axis.
  const auto checked = [&](const char* name, int input, const TensorInfo& wanted) {
    if (inputs[input] == wanted || inputs[input] == TensorInfo{wanted.dtype, {wanted.elements()}})
      return wanted;
    throw bad_input("input '{}' is {}; wanted {}, for K={}, N={}, bits={} and block_size={}", name,
                    describe(inputs[input]), describe(wanted), depth, columns, bits, block);
  };
  if (inputs[nbits_a].rank() == 0 || inputs[nbits_a].shape.back() != depth)
    throw bad_input("input 'a' is {}; wanted a last extent of K, which is {}", describe(inputs[nbits_a]),
                    depth);
  checked("b", nbits_codes, {DType::u8, {columns, blocks, block * bits / 8}});
  BlockDecoding form{.codes = {DType::u8, {columns, blocks * block * bits / 8}},
                     .scales = checked("scales", nbits_scales, {type, {columns, blocks}}),
                     .shape = {columns, depth},
                     .axis = 1,
                     .bits = bits,
                     .block = block};
  if (has(nbits_zero_points)) {
    form.zero_points = checked("zero_points", nbits_zero_points,
                               inputs[nbits_zero_points].dtype == DType::u8
                                   ? TensorInfo{DType::u8, {columns, divide_up(blocks * bits, 8)}}
                                   : form.scales);
  }
  if (has(nbits_groups))
    form.groups = checked("g_idx", nbits_groups,
                          {DType::i32, {inputs[nbits_groups].elements() == depth ? depth : blocks * block}});
  if (has(nbits_bias)) checked("bias", nbits_bias, {type, {columns}});
  return form;
}

std::vector<fusion::View> reordered_nbits(Parts& parts) {
  std::vector<TensorInfo> infos;
  std::ranges::transform(parts.inputs, std::back_inserter(infos), &fusion::View::info);
  const fusion::View weights =
      decoded(parts, nbits_form(parts.params, infos),
              {parts.inputs.begin() + nbits_codes, parts.inputs.begin() + nbits_bias});
  return {times_weights(parts, weights, true, parts[nbits_bias])};
}

void define_nbits(Params& params, Operation& operation) {
  const BlockDecoding form = nbits_form(params, operation.inputs);
  const auto level = static_cast<int>(params.integer("accuracy_level", {0, 4}));
  if (form.groups) return compose(reordered_nbits, params, operation);
  TensorInfo output = operation.inputs[nbits_a];
  output.shape.pop_back();
  BlockProductProblem problem{
      output.dtype, output.elements(), form.shape[0], form.shape[1], {form.bits, form.block}};
  if (form.zero_points)
    problem.zero_points = form.zero_points->dtype == DType::u8 ? ZeroPoints::packed : ZeroPoints::real;
  problem.has_bias = operation.has_input(nbits_bias);
  output.shape.push_back(problem.n);
  set_output(operation, 0, output);
  count_bytes(operation, input_bytes(operation));
  count_products(operation, problem.k);
  operation.error.has_noisy_goldens = level > 1;
  Step step{problem, {}, {ValueId::output(0)}};
  for (int input = 0; input <= nbits_bias; ++input) {
    if (operation.has_input(input)) step.reads.push_back(ValueId::input(input));
  }
  lower_to_steps(operation, {{step}});
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return reference::multiply_blocks(inputs[nbits_a], weights_in(form, inputs.subspan(nbits_codes)),
                                      problem.has_bias ? &inputs[nbits_bias] : nullptr, level, range);
  };
}

std::vector<fusion::View> bnb4_product(Parts& parts) {
  const Shape shape{parts.params.integer("N", {0, INT32_MAX}), parts.params.integer("K", {0, INT32_MAX})};
  const std::int64_t block = power_of_two_block(parts.params);
  const BlockDecoding form{
      .codes = {DType::u8, {divide_up(product(shape), 2)}},
      .scales = {parts[0].info.dtype, {divide_up(product(shape), block)}},
      .shape = {product(shape)},
      .bits = 4,
      .block = block,
      .codebook = parts.params.integer("quant_type", {0, 1}) == 0 ? Codebook::fp4 : Codebook::nf4};
  for (const auto& [input, wanted] : {std::pair{1, form.codes}, {2, form.scales}}) {
    if (TensorInfo{parts[input].info.dtype, {parts[input].info.elements()}} != wanted)
      throw parts.refusal(input, fmt::format("{}, for K={}, N={} and block_size={}", describe(wanted),
                                             shape[1], shape[0], block));
  }
  return {times_weights(parts, decoded(parts, form, {parts[1], parts[2]}).reshaped(shape),
                        parts.params.flag("transB"))};
}

void define_block_gather(Params& params, Operation& operation) {
  const TensorInfo& data = operation.inputs[0];
  const bool is_packed = data.dtype == DType::u8;
  BlockDecoding form{
      .codes = data,
      .scales = {require_among("input 'scales'", operation.inputs[2].dtype, model_float_types()), data.shape},
      .shape = data.shape,
      .axis = resolve_axis(params, "quantize_axis", data),
      .bits = is_packed ? code_bits(params) : 4,
      .block = params.integer("block_size", {1, max_span}),
      .indices = index_input(operation, 1, "indices"),
      .gather_axis = resolve_axis(params, "gather_axis", data)};
  if (is_packed && form.bits < 8 && form.axis + 1 != data.shape.size())
    throw bad_input("parameter 'quantize_axis' is {}; wanted the last axis, along which u8 is packed",
                    form.axis);
  form.shape[form.axis] = form.pitch_of(data);
  form.scales.shape[form.axis] = divide_up(form.shape[form.axis], form.block);
  const auto require = [&](const char* name, int input, const TensorInfo& wanted) {
    if (operation.inputs[input] == wanted) return;
    throw bad_input("input '{}' is {}; wanted {}, for blocks of {} along axis {} of {}", name,
                    describe(operation.inputs[input]), describe(wanted), form.block, form.axis,
                    format_shape(form.shape));
  };
  require("scales", 2, form.scales);
  if (operation.has_input(3)) {
    TensorInfo zero_points{data.dtype, form.scales.shape};
    if (is_packed) zero_points.shape[form.axis] = divide_up(zero_points.shape[form.axis] * form.bits, 8);
    require("zero_points", 3, form.zero_points.emplace(zero_points));
  }
  define_decoding(form, form.zero_points ? std::vector{0, 2, 3, 1} : std::vector{0, 2, 1}, operation);
  const std::int64_t extent = form.shape[form.gather_axis];
  require_within(operation, 1, "indices", {ValidValues::Kind::within, -extent, extent - 1},
                 fmt::format("since axis {} has the extent {}", form.gather_axis, extent));
}

}  // namespace

std::vector<OperatorSchema> block_weight_operators() {
  const ParamSchema depth{"K", ParamKind::integer, "", "The terms of a sum", true};
  const ParamSchema columns{"N", ParamKind::integer, "", "The output's last extent", true};
  const ParamSchema block{"block_size", ParamKind::integer, "",
                          "The weights that share a scale: a power of two, from 16 on", true};
  return {
      {.name = "mat_mul_nbits",
       .summary = "a times weights of 2, 4 or 8 bits, each (code - zero point) * scale",
       .inputs = {{"a", "[..., K]"},
                  {"b", "u8 [N, blocks, block_size * bits / 8], with the first code in a byte's lowest bits"},
                  {"scales", "[N, blocks], of a's type"},
                  optional_tensor(
                      "zero_points",
                      "As the scales; or u8, packed in each row as codes are. By default the middle code"),
                  optional_tensor("g_idx", "i32 [K]: the block of each position"),
                  optional_tensor("bias", "[N]")},
       .outputs = {{"y", "[..., N]"}},
       .params =
           {depth,
            columns,
            {"bits", ParamKind::integer, "4", "2, 4 or 8"},
            block,
            {"accuracy_level", ParamKind::integer, "0",
             "What a golden may have rounded a to: f16 (2), bf16 (3) or i8 (4). Our own sums ignore it"}},
       .types = model_float_types(),
       .example = {{"rand:{T}:2x64", "rand:u8:6x2x16", "rand:{T}:6x2:0.1..0.2"},
                   {"K=64", "N=6", "block_size=32"}},
       .define = define_nbits,
       .matrix_product = true},
      {.name = "mat_mul_bnb4",
       .summary = "a times weights in one of the 4-bit tables of bitsandbytes",
       .inputs = {{"a", "[..., K]"},
                  {"b", "u8: the codes of [N, K] along one axis, with the first in a byte's high bits"},
                  {"absmax", "The scale of each block, of a's type"}},
       .outputs = {{"y", "[..., N]"}},
       .params = {depth,
                  columns,
                  block,
                  {"quant_type", ParamKind::integer, "", "0 for FP4, and 1 for NF4", true},
                  {"transB", ParamKind::flag, "1", "If 0, a is [..., N] and y is [..., K]"},
                  {"training_mode", ParamKind::flag, "0", "No effect"}},
       .types = model_float_types(),
       .example = {{"rand:{T}:2x24", "rand:u8:48", "rand:{T}:6:0.5..1"},
                   {"K=24", "N=4", "block_size=16", "quant_type=1"}},
       .define = composed(bnb4_product),
       .matrix_product = true},
      {.name = "gather_block_quantized",
       .summary = "gather, of data that is quantised in blocks",
       .inputs = {{"data", "i4 or u4; or u8, with codes packed along its last axis"},
                  {"indices", "i32 or i64; negative ones count from the end"},
                  {"scales", "Floats, as the data but with one for each block along quantize_axis"},
                  optional_tensor(
                      "zero_points",
                      "Of the data's type, and packed alike. By default the middle code of u8, or else 0")},
       .outputs = {{"y", "Of the scales' type, with the indices' axes in place of gather_axis"}},
       .params = {{"gather_axis", ParamKind::integer, "0", "The axis that the indices are on"},
                  {"quantize_axis", ParamKind::integer, "1", "The axis that the blocks are on"},
                  {"block_size", ParamKind::integer, "128", "The codes that share a scale"},
                  {"bits", ParamKind::integer, "4", "Of a code in u8: 2, 4 or 8"}},
       .types = {DType::u8, DType::i4, DType::u4},
       .example = {{"rand:{T}:5x8", "rand:i64:3:-5..4", "rand:f32:5x1:0.1..0.2"}, {"block_size=16"}},
       .define = define_block_gather},
  };
}

}  // namespace tensorop
