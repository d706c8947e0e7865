#include "ops/foreign_names.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "tensor/text.hpp"

namespace tensorop {
namespace {

/// Ours, and theirs between spaces.
constexpr auto foreign_name_rows = std::to_array<std::pair<const char*, const char*>>({
    {"abs", "absolute fabs"},
    {"acos", "arccos"},
    {"acosh", "arccosh"},
    {"and", "logical_and"},
    {"asin", "arcsin"},
    {"asinh", "arcsinh"},
    {"atan", "arctan"},
    {"atanh", "arctanh"},
    {"attention", "scaled_dot_product_attention sdpa"},
    {"average_pool", "avg_pool"},
    {"batch_normalization", "batch_norm"},
    {"bit_shift", "left_shift right_shift"},
    {"bitwise_not", "invert"},
    {"cast", "astype to"},
    {"clip", "clamp hardtanh relu6"},
    {"col2im", "fold"},
    {"compress", "masked_select"},
    {"concat", "cat concatenate stack hstack vstack"},
    {"constant_of_shape", "zeros ones full"},
    {"conv", "convolution"},
    {"conv_transpose", "deconv"},
    {"copy", "clone contiguous"},
    {"depth_to_space", "pixel_shuffle"},
    {"dequantize_linear", "dequantize"},
    {"dft", "fft ifft rfft irfft"},
    {"div", "divide true_divide"},
    {"einsum", "tensordot"},
    {"equal", "eq"},
    {"expand", "broadcast_to"},
    {"eye_like", "eye"},
    {"flatten", "ravel"},
    {"gather", "take index_select embedding"},
    {"gather_elements", "take_along_axis take_along_dim"},
    {"gemm", "linear addmm dense"},
    {"global_average_pool", "adaptive_avg_pool"},
    {"global_max_pool", "adaptive_max_pool"},
    {"greater", "gt"},
    {"greater_or_equal", "ge greater_equal"},
    {"group_normalization", "group_norm"},
    {"instance_normalization", "instance_norm"},
    {"layer_normalization", "layer_norm"},
    {"less", "lt"},
    {"less_or_equal", "le less_equal"},
    {"lp_normalization", "normalize"},
    {"lrn", "local_response_norm"},
    {"mat_mul", "mm bmm dot"},
    {"max", "maximum"},
    {"max_roi_pool", "roi_pool"},
    {"min", "minimum"},
    {"mod", "remainder fmod"},
    {"mul", "multiply"},
    {"neg", "negative"},
    {"negative_log_likelihood_loss", "nll_loss"},
    {"non_max_suppression", "nms"},
    {"non_zero", "argwhere"},
    {"not", "logical_not"},
    {"or", "logical_or"},
    {"pow", "power square"},
    {"quantize_linear", "quantize_per_tensor"},
    {"random_normal", "randn"},
    {"random_uniform", "rand"},
    {"range", "arange"},
    {"reduce_l2", "norm vector_norm"},
    {"reduce_log_sum_exp", "logsumexp"},
    {"reduce_max", "amax"},
    {"reduce_min", "amin"},
    {"reduce_prod", "prod"},
    {"reshape", "view"},
    {"resize", "interpolate upsample"},
    {"rms_normalization", "rms_norm"},
    {"rotary_embedding", "rope"},
    {"round", "rint"},
    {"scatter_elements", "scatter scatter_add scatter_reduce put_along_axis"},
    {"scatter_nd", "index_put"},
    {"sigmoid", "logistic expit"},
    {"size", "numel"},
    {"slice", "narrow"},
    {"softmax_cross_entropy_loss", "cross_entropy cross_entropy_loss"},
    {"space_to_depth", "pixel_unshuffle"},
    {"split", "chunk array_split unbind"},
    {"strided_slice", "flip"},
    {"sub", "subtract"},
    {"swish", "silu"},
    {"tile", "repeat"},
    {"top_k", "sort argsort"},
    {"transpose", "permute swapaxes moveaxis movedim"},
    {"trilu", "tril triu"},
    {"unsqueeze", "expand_dims"},
    {"where", "masked_fill"},
    {"xor", "logical_xor"},
});

}  // namespace

const std::map<std::string, std::vector<std::string>>& foreign_names() {
  static const auto names = [] {
    std::map<std::string, std::vector<std::string>> all;
    for (const auto& [ours, theirs] : foreign_name_rows) {
      std::istringstream words(theirs);
      for (std::string word; words >> word;) all[ours].push_back(word);
    }
    return all;
  }();
  return names;
}

std::string suggest_operator(std::string_view name, std::span<const std::string> operators) {
  std::string bare = fold_name(name.substr(name.find_last_of(".:") + 1));
  if (bare.ends_with("1d") || bare.ends_with("2d") || bare.ends_with("3d")) bare.resize(bare.size() - 2);
  // Theirs of these names reduce, and ONNX's combine several tensors.
  if (name.find('.') != std::string_view::npos &&
      (bare == "sum" || bare == "mean" || bare == "max" || bare == "min"))
    return "reduce_" + bare;
  std::vector<std::string> known(operators.begin(), operators.end());
  for (const auto& [ours, theirs] : foreign_names()) known.insert(known.end(), theirs.begin(), theirs.end());
  std::string nearest = nearest_name(bare, known);
  for (const auto& [ours, theirs] : foreign_names()) {
    if (std::ranges::count(theirs, nearest) > 0) return ours;
  }
  return nearest;
}

}  // namespace tensorop
