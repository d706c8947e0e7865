#include "fusion/passes.hpp"

#include "fusion/patterns/patterns.hpp"

namespace tensorop::fusion {
namespace {

Graph after(const Graph& graph, std::initializer_list<Pattern> patterns) {
  return rewritten(graph, patterns);
}

// What the views that are left would have to copy, and what the convolutions read and write.
std::pair<std::int64_t, std::int64_t> copied_and_convolved(const Graph& graph) {
  const std::vector<bool> needed = graph.needed_ops();
  std::int64_t copied = 0;
  std::int64_t convolved = 0;
  for (std::size_t i = 0; i < needed.size(); ++i) {
    const Op& op = graph.ops[i];
    if (!needed[i]) continue;
    for (const View& input : op.inputs)
      copied += graph.is_whole(input) || graph.is_constant(input) ? 0 : 2 * input.info.bytes();
    if (op.is("conv") || op.is("conv_transpose"))
      convolved += op.inputs[0].info.bytes() + op.operation->outputs[0].bytes();
  }
  return {copied, convolved};
}

// Steps that want their channels first need a copy on either side, and with many of those nothing is gained.
Graph in_best_layout(const Graph& graph, const Options& options) {
  Graph plain = after(graph, {as_gemm, in_stored_order, on_permuted_input});
  if (!options.for_tiles) return plain;
  Graph last =
      after(graph, {as_gemm, patches_as_gemm, conv_channels_last, in_stored_order, on_permuted_input});
  const auto [before, convolved] = copied_and_convolved(plain);
  return copied_and_convolved(last).first <= before + convolved / 2 ? last : plain;
}

}  // namespace

Graph optimized(const Graph& graph, const Options& options) {
  Graph result = after(graph, {as_view, before_expanding});
  result = after(result, {as_attention, with_heads_last, as_normalization, into_normalization, as_gelu,
                          as_rotary, as_integer_product, as_block_product, folded_batch_normalization});
  result = after(in_best_layout(result, options), {bias_into_gemm});
  result = with_merged_rotaries(with_merged_products(result));
  return options.for_tiles ? after(result, {with_k_major_weights}) : result;
}

}  // namespace tensorop::fusion
