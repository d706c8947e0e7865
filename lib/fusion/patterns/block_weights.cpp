// A product with weights that DequantizeLinear decodes in blocks keeps them as codes.

#include "fusion/patterns/patterns.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop::fusion {
namespace {

// Rows of integers as MatMulNBits stores them: unsigned, filled up to `length`, and packed.
View packed_codes(Graph& graph, const View& rows, std::int64_t length) {
  const DType type = rows.info.dtype;
  const int bits = width_of(type);
  const auto byte = [&](std::int64_t number) {
    return graph.filled({DType::u8, {}}, static_cast<double>(number));
  };
  const View codes =
      graph.call("pad", {graph.call("add", {graph.cast(rows, DType::u8), byte(-lowest_of(type))})},
                 {{"pads", Shape{0, 0, 0, length - rows.shape()[1]}}});
  const auto field = [&](int which) { return graph.sliced(codes, 1, which, length * bits / 8, 8 / bits); };
  View packed = field(0);
  for (int which = 1; which < 8 / bits; ++which)
    packed = graph.call("add", {packed, graph.call("mul", {field(which), byte(1 << (which * bits))})});
  return packed;
}

}  // namespace

std::optional<View> as_block_product(const Site& site) {
  Graph& graph = site.graph;
  if (!site.op.is("mat_mul") && !site.op.is("gemm")) return std::nullopt;
  const std::vector<View>& inputs = site.op.inputs;
  const Json& own = *site.op.operation->params;
  const std::optional<Op> decoding = made_by(graph, inputs[1], "dequantize_linear");
  const DType type = site.result.info.dtype;
  if (!decoding || inputs[1].info.rank() != 2 || inputs[1].info != decoding->operation->outputs[0] ||
      !graph.is_constant(inputs[1]) || own.value("transA", 0) != 0 || own.value("alpha", 1.0) != 1 ||
      own.value("beta", 1.0) != 1 || decoding->inputs[1].info.dtype != type)
    return std::nullopt;
  const View& codes = decoding->inputs[0];
  const bool k_major = own.value("transB", 0) != 0;
  const auto block = decoding->operation->params->at("block_size").get<std::int64_t>();
  if (!is_integer(codes.info.dtype) || size_of(codes.info.dtype) > 1 || block < 16 ||
      !std::has_single_bit(static_cast<std::uint64_t>(block)) ||
      modulo(decoding->operation->params->at("axis").get<int>(), 2) != (k_major ? 1 : 0))
    return std::nullopt;

  const auto by_column = [&](const View& matrix) {
    return k_major ? matrix : graph.transposed(matrix, {1, 0});
  };
  const View scales = by_column(decoding->inputs[1]);
  const std::int64_t columns = scales.shape()[0];
  const std::int64_t blocks = scales.shape()[1];
  const int bits = width_of(codes.info.dtype);
  // MatMulNBits takes the middle code for a zero point that is not given.
  View zero_points = decoding->inputs.size() > 2 ? by_column(decoding->inputs[2]) : View();
  if (zero_points.info.absent && is_unsigned_integer(codes.info.dtype))
    zero_points = graph.filled({codes.info.dtype, scales.shape()}, 0);
  if (!zero_points.info.absent) zero_points = packed_codes(graph, zero_points, round_up(blocks, 8 / bits));
  const Json params{{"K", inputs[0].shape().back()}, {"N", columns}, {"bits", bits}, {"block_size", block}};
  const View packed =
      packed_codes(graph, by_column(codes), blocks * block).reshaped({columns, blocks, block * bits / 8});
  return graph.call("mat_mul_nbits",
                    {inputs[0], packed, scales, zero_points, {}, inputs.size() > 2 ? inputs[2] : View()},
                    params);
}

}  // namespace tensorop::fusion
