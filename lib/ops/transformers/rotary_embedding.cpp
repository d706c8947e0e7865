#include "families/attention/problem.hpp"
#include "ops/common.hpp"
#include "ops/composer.hpp"
#include "ops/operators.hpp"
#include "reference/rotary.hpp"

namespace tensorop {
namespace {

RotaryProblem rotary_extents(const Params& params, const TensorInfo& x) {
  if (x.rank() < 3 || x.rank() > 4)
    throw bad_input("x is {}; wanted [batch, heads, positions, size] or [batch, positions, heads * size]",
                    describe(x));
  RotaryProblem problem{x.dtype, x.shape[0], x.shape[1], x.shape.end()[-2], x.shape.back()};
  problem.heads_last = x.rank() == 3;
  if (problem.heads_last) {
    problem.heads = params.integer("num_heads", {0, max_span});
    if (problem.heads == 0 || x.shape[2] % problem.heads != 0)
      throw bad_input("parameter 'num_heads' is {}; wanted a divisor of the last extent of x, which is {}",
                      problem.heads, describe(x));
    problem.head_size /= problem.heads;
  }
  problem.rotated = params.integer("rotary_embedding_dim", {0, problem.head_size});
  if (problem.rotated == 0) problem.rotated = problem.head_size;
  if (problem.head_size % 2 != 0 || problem.rotated % 2 != 0)
    throw bad_input("a head has {} elements, of which {} turn; wanted even numbers", problem.head_size,
                    problem.rotated);
  problem.interleaved = params.flag("interleaved");
  return problem;
}

void define_rotary(Params& params, Operation& operation) {
  const std::vector<TensorInfo>& inputs = operation.inputs;
  require_one_type(std::span(inputs).first(3));
  RotaryProblem problem = rotary_extents(params, inputs[0]);
  problem.has_ids = operation.has_input(3);
  const TensorInfo& by_token = inputs[problem.has_ids ? 3 : 1];
  Shape tokens{by_token.rank() > 0 && by_token.shape[0] == 1 ? 1 : problem.batch, problem.positions};
  Shape angles = problem.has_ids ? Shape{inputs[1].rank() > 0 ? inputs[1].shape[0] : 1} : tokens;
  problem.rows = product(angles);
  angles.push_back(problem.rotated / 2);
  if (inputs[1].shape != angles || inputs[2].shape != angles) {
    throw bad_input("cos_cache is {} and sin_cache {}; wanted {} for both, {} position_ids",
                    describe(inputs[1]), describe(inputs[2]), format_shape(angles),
                    problem.has_ids ? "with" : "without");
  }
  set_output(operation, 0, inputs[0]);
  const std::int64_t angles_read = product(tokens) * problem.rotated * size_of(problem.dtype);
  count_bytes(operation, inputs[0].bytes() + std::min(2 * inputs[1].bytes(), angles_read) +
                             (problem.has_ids ? inputs[3].bytes() : 0));
  operation.flops = saturating_product(inputs[0].elements(), 3);
  operation.sum_length = 2;

  Composer composer(operation);
  std::vector<Lowered> reads{composer.input(0), composer.input(1), composer.input(2)};
  if (problem.has_ids) {
    if (inputs[3] != TensorInfo{DType::i64, tokens})
      throw bad_input("position_ids is {}; wanted i64 {}x{}", describe(inputs[3]), problem.batch,
                      problem.positions);
    operation.position_inputs = {3};
    operation.preconditions = {{3,
                                {ValidValues::Kind::within, 0, problem.rows - 1},
                                [rows = problem.rows](std::int64_t position, Bits id) {
                                  return bad_input(
                                      "rotary_embedding: element {} of 'position_ids' is {}; wanted 0 to {}, "
                                      "since the caches have {} rows",
                                      position, to_signed(DType::i64, id), rows - 1, rows);
                                }}};
    reads.push_back(composer.strided(composer.input(3), {problem.batch, problem.positions},
                                     {tokens[0] == 1 ? 0 : problem.positions, 1}));
  }
  composer.give(0, composer.solve(problem, reads, inputs[0]));
  composer.finish();
  operation.reference = [problem](std::span<const Tensor> tensors, int, Range range) {
    return reference::rotate(tensors, problem.head_size, problem.rotated, problem.interleaved, range);
  };
}

}  // namespace

std::vector<OperatorSchema> rotary_operators() {
  return {{.name = "rotary_embedding",
           .group = "Transformers",
           .summary = "Turns pairs of each head's elements by the angles of its position (RoPE)",
           .inputs = {{"x", "[batch, heads, positions, size], or [batch, positions, heads * size]"},
                      {"cos_cache", "[batch or 1, positions, pairs]; or with position_ids, [rows, pairs]"},
                      {"sin_cache", "Of the same shape"},
                      {"position_ids", "i64 [batch or 1, positions]: the row of each", true}},
           .outputs = {{"y", "Of x's shape"}},
           .params = {{"interleaved", ParamKind::flag, "0",
                       "Whether a pair is two neighbours, and not one element of each half"},
                      {"num_heads", ParamKind::integer, "0", "Needed for an input of three axes"},
                      {"rotary_embedding_dim", ParamKind::integer, "0",
                       "How many of a head's elements turn; 0 for all"}},
           .types = float_types(),
           .example = {{"rand:{T}:2x3x4x8", "rand:{T}:9x4", "rand:{T}:9x4", "rand:i64:2x4:0..8"}},
           .define = define_rotary}};
}

}  // namespace tensorop
