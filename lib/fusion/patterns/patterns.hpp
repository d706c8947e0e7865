#pragma once

// Each is a Pattern, as rewriter.hpp defines it. passes.cpp has their order.

#include "fusion/matching.hpp"

namespace tensorop::fusion {

// views.cpp

/// A gather at constant indices in even steps, a concat of one tensor with itself, and a cast to the same
/// type.
std::optional<View> as_view(const Site& site);
/// An element-wise step on tensors that are expanded, as a view of that step on the small ones.
std::optional<View> before_expanding(const Site& site);
/// The same, and in the order in which its operands lie, where that leaves less to copy.
std::optional<View> in_stored_order(const Site& site);

// What exporters write out in pieces.

std::optional<View> as_attention(const Site& site);
/// An attention whose heads lie side by side keeps them so.
std::optional<View> with_heads_last(const Site& site);
std::optional<View> as_normalization(const Site& site);
/// A scale, a bias or a pair of casts next to such a normalisation.
std::optional<View> into_normalization(const Site& site);
std::optional<View> as_gelu(const Site& site);
std::optional<View> as_rotary(const Site& site);
/// A product between DequantizeLinear and QuantizeLinear.
std::optional<View> as_integer_product(const Site& site);
/// A product whose weights DequantizeLinear decodes in blocks.
std::optional<View> as_block_product(const Site& site);

// products.cpp

std::optional<View> folded_batch_normalization(const Site& site);
/// A product with one matrix of weights, on its rows in the order in which they lie.
std::optional<View> as_gemm(const Site& site);
/// With the weights' rows along K, which the tensor cores take in tiles of any width.
std::optional<View> with_k_major_weights(const Site& site);
std::optional<View> bias_into_gemm(const Site& site);

// channels_last.cpp

/// A convolution whose windows tile its input is a product.
std::optional<View> patches_as_gemm(const Site& site);
std::optional<View> conv_channels_last(const Site& site);
/// A pool, a reduction or a concat, on its inputs as they lie.
std::optional<View> on_permuted_input(const Site& site);

// siblings.cpp. These are passes of their own.

/// Products with one input become one, where what follows can read the parts of its result in place.
Graph with_merged_products(const Graph& graph);
/// So do the rotary embeddings of such parts.
Graph with_merged_rotaries(const Graph& graph);

}  // namespace tensorop::fusion
