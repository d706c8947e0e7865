// Chooses among the kernels that decode weights as they multiply, and decoding them first.

#include "families/gemm/block_product.hpp"

#include "families/generate/block_decoding.hpp"
#include "plan/sharder.hpp"

namespace tensorop {
namespace {

// A setting of any GEMM kernel: whether a launch before it decodes the weights.
constexpr const char* decodes_first = "decoded";

std::int64_t blocks_in_row(std::int64_t k, const Blocks& blocks) {
  return divide_up(k, blocks.length);
}

std::int64_t zero_point_bytes(const BlockProductProblem& problem) {
  const std::int64_t count = blocks_in_row(problem.k, problem.blocks);
  return problem.zero_points == ZeroPoints::packed ? divide_up(count * problem.blocks.bits, 8)
                                                   : count * size_of(problem.dtype);
}

MatMulProblem on_decoded_weights(const BlockProductProblem& problem) {
  MatMulProblem plain{problem.dtype,          problem.dtype, {problem.m, problem.k},
                      {problem.n, problem.k}, false,         true};
  if (problem.has_bias) plain.c = {1, problem.n};
  plain.hints = problem.hints;
  return plain;
}

Contraction block_contraction(const BlockProductProblem& problem) {
  const std::int64_t padded = round_up(problem.k, problem.blocks.length);
  require_indexable(std::max(problem.m, problem.n) * padded);
  Contraction gemm = contraction_of(on_decoded_weights(problem));
  Factor& weights = gemm.factors[1];
  const auto table = [&](DType type, int read) {
    return Table{type, {ValueId::input(read), 0, {0}, {{problem.m, 0}}, {{problem.n, 1}}}};
  };
  weights.layout.rows.back().stride = padded;
  weights.format.blocks = problem.blocks;
  weights.format.scale = table(problem.dtype, 2);
  if (problem.zero_points != ZeroPoints::none)
    weights.format.zero_point =
        table(problem.zero_points == ZeroPoints::packed ? DType::u8 : problem.dtype, 3);
  if (gemm.epilogue.addend)
    gemm.epilogue.addend->layout.slot = ValueId::input(weights.format.zero_point ? 4 : 3);
  return gemm;
}

void emit_decoding_first(const BlockProductProblem& problem, const Choice& choice, Destination& to) {
  const std::int64_t count = blocks_in_row(problem.k, problem.blocks);
  const bool has_zero_points = problem.zero_points != ZeroPoints::none;
  BlockDecoding decoding{
      .codes = {DType::u8, {problem.n, count * problem.blocks.length * problem.blocks.bits / 8}},
      .scales = {problem.dtype, {problem.n, count}},
      .shape = {problem.n, problem.k},
      .axis = 1,
      .bits = problem.blocks.bits,
      .block = problem.blocks.length};
  if (has_zero_points) {
    const DType type = problem.zero_points == ZeroPoints::packed ? DType::u8 : problem.dtype;
    decoding.zero_points = {type, {problem.n, zero_point_bytes(problem) / size_of(type)}};
  }
  const ValueId weights = to.plan.add_temporary({problem.n * problem.k * size_of(problem.dtype)});
  emit_generated(decoding.problem(), {to.reads.begin() + 1, to.reads.begin() + (has_zero_points ? 4 : 3)},
                 weights, to);
  Destination product{to.features, to.plan, {to.reads[0], weights, to.reads.back()}, to.writes};
  emit(on_decoded_weights(problem), choice, product);
}

}  // namespace

int weights_in_chunk(const Blocks& blocks) {
  return static_cast<int>(std::min<std::int64_t>({blocks.length, 128 / blocks.bits, 32}));
}

std::vector<NamedInput> describe_blocks(const Contraction& gemm, LaunchBuilder& launch) {
  const Format& format = gemm.factors[1].format;
  const Blocks& blocks = format.blocks.value();
  const std::int64_t count = blocks_in_row(gemm.k(), blocks);
  const std::optional<Table>& zeros = format.zero_point;
  const bool are_packed = zeros && zeros->dtype == DType::u8;
  const std::int64_t zero_pitch = are_packed ? divide_up(count * blocks.bits, 8) : count;
  launch.define("WEIGHT_BITS", blocks.bits);
  launch.define("CHUNK_WEIGHTS", weights_in_chunk(blocks));
  launch.define("ZERO_POINTS", !zeros ? 0 : are_packed ? 1 : 2);
  launch.divisor("blocks", count);
  launch.argument("block_shift", std::countr_zero(static_cast<std::uint64_t>(blocks.length)));
  launch.argument("zero_pitch", zero_pitch);
  std::vector<NamedInput> tables{
      {"scales", format.scale.value().layout.slot, format.dtype, gemm.n() * count}};
  if (zeros) tables.push_back({"zero_points", zeros->layout.slot, zeros->dtype, gemm.n() * zero_pitch});
  return tables;
}

std::vector<Choice> choices(const BlockProductProblem& problem, const Features& features) {
  const Contraction gemm = block_contraction(problem);
  std::vector<Choice> decoded = choices(on_decoded_weights(problem), features);
  decoded.resize(std::min<std::size_t>(decoded.size(), 2));
  for (Choice& choice : decoded) choice.settings[decodes_first] = 1;
  if (problem.k == 0) return decoded;

  // Each list with the most rows for which it comes before those after it.
  const bool has_quicker_gemm = features.serial_items || features.wgmma ||
                                GemmMma::fit(gemm, features) == Fit::good ||
                                GemmMatrices::fit(gemm, features) == Fit::good;
  const bool decodes_for_wgmma = features.wgmma && size_of(problem.dtype) == 2;
  const std::array<std::pair<std::vector<Choice>, std::int64_t>, 5> lists{{
      {BlockMma::choices(gemm, features), decodes_for_wgmma ? 16 : 64},
      {BlockGemv::choices(gemm, features), 16},
      {decodes_for_wgmma ? GemmWgmma::choices(gemm, features) : std::vector<Choice>(), INT64_MAX},
      {decodes_for_wgmma ? std::vector<Choice>() : GemmTiled::choices(gemm, features),
       has_quicker_gemm ? 0 : INT64_MAX},
      {decoded, INT64_MAX},
  }};
  std::vector<Choice> all;
  for (const bool preferred : {true, false}) {
    for (const auto& [list, most_rows] : lists) {
      if ((problem.m <= most_rows) == preferred) all.insert(all.end(), list.begin(), list.end());
    }
  }
  return all;
}

void emit(const BlockProductProblem& problem, const Choice& choice, Destination& to) {
  if (choice.settings.contains(decodes_first)) return emit_decoding_first(problem, choice, to);
  KernelTable<BlockGemv, BlockMma, GemmWgmma, GemmTiled>::visit(
      choice, [&](const auto& kernel) { kernel.emit(block_contraction(problem).bound(to.reads), to); });
}

// A shard has whole sums.
void add_stages(const BlockProductProblem& problem, const Operands& operands, Sharder& sharder) {
  const Shape space{problem.m, problem.n};
  const auto shard = [=](const Tile& tile) {
    BlockProductProblem part = problem;
    part.m = tile.extents[0];
    part.n = tile.extents[1];
    const int size = size_of(problem.dtype);
    const std::int64_t count = blocks_in_row(problem.k, problem.blocks);
    std::vector<Region> reads;
    const auto add = [&](std::size_t axis, std::int64_t row_bytes) {
      reads.push_back(
          {operands.reads[reads.size()], {tile.first[axis] * row_bytes, tile.extents[axis] * row_bytes}});
    };
    add(0, problem.k * size);
    add(1, count * problem.blocks.length * problem.blocks.bits / 8);
    add(1, count * size);
    if (problem.zero_points != ZeroPoints::none) add(1, zero_point_bytes(problem));
    if (problem.has_bias) add(1, size);
    return shard_of(part, reads, {tile_of(operands.writes[0], space, size, tile)});
  };
  sharder.add({.space = space, .least = {1, aligned_elements}, .shard = shard});
}

}  // namespace tensorop
