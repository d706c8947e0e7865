// Products and activations that ONNX Runtime's optimisers join.

#include "ops/common.hpp"
#include "ops/operators.hpp"
#include "ops/registry.hpp"
#include "ops/runtime_domain/operators.hpp"

namespace tensorop {
namespace {

fusion::View with_bias(Parts& parts) {
  if (parts[0].info.rank() == 0) throw parts.refusal(0, "at least one axis");
  parts.require(1, {parts[0].info.dtype, {parts[0].shape().back()}});
  return parts.plus(parts[0], parts[1]);
}

std::vector<fusion::View> bias_gelu(Parts& parts) {
  return {parts.call("gelu", {with_bias(parts)})};
}

std::vector<fusion::View> fast_gelu(Parts& parts) {
  return {parts.call("gelu", {parts.has(1) ? with_bias(parts) : parts[0]}, {{"approximate", "tanh"}})};
}

std::vector<fusion::View> quick_gelu(Parts& parts) {
  return {parts.call("swish", {parts[0]}, parts.params_for("swish"))};
}

std::vector<fusion::View> fused_mat_mul(Parts& parts) {
  std::vector<fusion::View> factors;
  for (const std::string name : {"A", "B"}) {
    const fusion::View& given = parts[factors.size()];
    Shape perm = first_axes(given.shape().size());
    if (parts.params.flag("transBatch" + name)) {
      if (perm.size() < 3)
        throw parts.refusal(factors.size(), fmt::format("three axes or more, for transBatch{}", name));
      std::rotate(perm.begin(), perm.begin() + 1, perm.end() - 1);
    }
    if (parts.params.flag("trans" + name) && perm.size() > 1) std::swap(perm.end()[-1], perm.end()[-2]);
    factors.push_back(parts.graph.transposed(given, perm));
  }
  const fusion::View y = parts.call("mat_mul", factors);
  if (!parts.params.changed("alpha")) return {y};
  const fusion::View wide = parts.graph.cast(y, y.info.dtype == DType::f64 ? DType::f64 : DType::f32);
  return {parts.graph.cast(parts.call("mul", {wide, parts.number(wide, parts.params.finite_real("alpha"))}),
                           y.info.dtype)};
}

// `numbers` are the activation's parameters, in the order in which its operator lists them.
fusion::View activated(Parts& parts, const fusion::View& x, const std::vector<double>& numbers) {
  if (!parts.params.has("activation")) return x;
  const std::string name = parts.params.text("activation");
  if (name == "ScaledTanh" || name == "ParametricSoftplus") {
    if (numbers.size() < 2) throw bad_input("{} needs activation_alpha and activation_beta", name);
    const fusion::View inner = parts.call("mul", {x, parts.number(x, numbers[1])});
    return parts.call("mul", {parts.call(name == "ScaledTanh" ? "tanh" : "softplus", {inner}),
                              parts.number(x, numbers[0])});
  }
  const std::vector<ParamSchema>& wanted = find_operator(name).params;
  Json params = Json::object();
  for (std::size_t i = 0; i < std::min(numbers.size(), wanted.size()); ++i) {
    // Exporters write f32's limits for a bound that is not there.
    if (is_in_range(x.info.dtype, numbers[i]) || name != "Clip") params[wanted[i].name] = numbers[i];
  }
  return parts.call(name, {x}, params);
}

std::vector<fusion::View> fused_gemm(Parts& parts) {
  std::vector<double> numbers;
  for (const char* name : {"activation_alpha", "activation_beta", "activation_gamma"}) {
    if (parts.params.has(name)) numbers.push_back(parts.params.finite_real(name));
  }
  return {activated(parts, parts.call("gemm", parts.inputs, parts.params_for("gemm")), numbers)};
}

std::vector<fusion::View> fused_conv(Parts& parts) {
  const fusion::View sums = parts.call("conv", {parts[0], parts[1], parts[2]}, parts.params_for("conv"));
  parts.require(3, sums.info);
  return {activated(parts, parts.plus(sums, parts[3]),
                    parts.params.has("activation_params") ? parts.params.reals("activation_params")
                                                          : std::vector<double>())};
}

OperatorSchema with_activation(OperatorSchema schema, const char* summary, std::vector<std::string> more,
                               Recipe recipe) {
  more.insert(more.begin(), {"Relu", "Tanh", "Sigmoid", "LeakyRelu", "HardSigmoid"});
  schema.name = "fused_" + schema.name;
  schema.summary = summary;
  schema.params.push_back({"activation", ParamKind::choice, "", "By default none", false, std::move(more)});
  schema.example.params.emplace_back("activation=Tanh");
  schema.define = composed(recipe);
  schema.matrix_product = true;
  return schema;
}

}  // namespace

std::vector<OperatorSchema> fused_layer_operators() {
  OperatorSchema gemm = with_activation(
      matrix_operators()[1], "gemm, then an activation",
      {"Elu", "Selu", "Celu", "Softplus", "Softsign", "ThresholdedRelu", "ScaledTanh", "ParametricSoftplus"},
      fused_gemm);
  for (const std::string name : {"alpha", "beta", "gamma"})
    gemm.params.push_back({"activation_" + name, ParamKind::real, "", "The activation's " + name});
  OperatorSchema conv = with_activation(convolution_operators()[0], "conv, plus a tensor, then an activation",
                                        {"Clip"}, fused_conv);
  conv.inputs.push_back(optional_tensor("z", "Of the result's shape"));
  conv.params.push_back(
      {"activation_params", ParamKind::reals, "", "The activation's alpha and beta, or Clip's bounds"});
  const TensorSchema x{"x", "[..., N]"};
  const TensorSchema y{"y", "Of x's shape"};
  const Example biased{{"rand:{T}:4x6", "rand:{T}:6"}};
  return {{.name = "bias_gelu",
           .summary = "gelu(x + bias)",
           .inputs = {x, {"bias", "[N]"}},
           .outputs = {y},
           .types = float_types(),
           .example = biased,
           .define = composed(bias_gelu)},
          {.name = "fast_gelu",
           .summary = "The same with tanh",
           .inputs = {x, optional_tensor("bias", "[N]")},
           .outputs = {y},
           .types = float_types(),
           .example = biased,
           .define = composed(fast_gelu)},
          {.name = "quick_gelu",
           .summary = "x * sigmoid(alpha * x)",
           .inputs = {{"x", "Any shape"}},
           .outputs = {y},
           .params = {{"alpha", ParamKind::real, "1.702", "The slope"}},
           .types = float_types(),
           .example = {{"rand:{T}:4x6"}},
           .define = composed(quick_gelu)},
          {.name = "fused_mat_mul",
           .summary = "alpha * a b, of factors that may be transposed",
           .inputs = matrix_operators()[0].inputs,
           .outputs = {{"y", "[..., M, N]"}},
           .params = {{"alpha", ParamKind::real, "1", "The weight of the product"},
                      {"transA", ParamKind::flag, "0", "Whether a's last two axes are exchanged"},
                      {"transB", ParamKind::flag, "0", "The same for b"},
                      {"transBatchA", ParamKind::flag, "0",
                       "Whether a's first axis is moved before its last, ahead of that"},
                      {"transBatchB", ParamKind::flag, "0", "The same for b"}},
           .types = float_types(),
           .example = {{"rand:{T}:2x4x6", "rand:{T}:2x3x6"}, {"transB=1", "alpha=0.5"}},
           .define = composed(fused_mat_mul),
           .matrix_product = true},
          gemm,
          conv};
}

}  // namespace tensorop
