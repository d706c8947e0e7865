#include "model/composites.hpp"

#include <cmath>

#include "families/map/formulas.hpp"
#include "model/form.hpp"
#include "ops/common.hpp"
#include "ops/param_values.hpp"

namespace tensorop {
namespace {

class Composite {
 public:
  Composite(const Node& node, std::span<const ModelValue> inputs, NodeCalls& calls,
            const SubgraphRunner& run_graph)
      : node_(node),
        form_{.params = Json::object(), .inputs = {inputs.begin(), inputs.end()}},
        calls_(calls),
        run_graph_(run_graph) {
    require_tensors(inputs);
    for (const auto& [name, value] : node.attributes) form_.params[name] = *value;
    require_among("the input", form_.info(0).dtype, float_types());
  }

  ModelValue affine() { return apply("add", {times(x(), "alpha", 1), numbers("beta", 0)}); }
  ModelValue scale() { return times(x(), "scale", 1); }
  ModelValue scaled_tanh() { return times(apply("tanh", {times(x(), "beta", 1)}), "alpha", 1); }
  ModelValue parametric_softplus() { return times(apply("softplus", {times(x(), "beta", 1)}), "alpha", 1); }

  ModelValue image_scaler() {
    require_image();
    ModelValue bias = numbers("bias", 0);
    bias.value = bias.value.reshaped({bias.value.info().elements(), 1, 1});
    return apply("add", {scale(), bias});
  }

  // The border is left, top, right and bottom. `scale`, if given, is the result's height and width.
  ModelValue crop() {
    const Shape& image = require_image();
    const Shape border = form_.integers("border");
    const Shape size = form_.integers("scale");
    const auto is_extent = [](std::int64_t entry) { return entry >= 0 && entry <= max_span; };
    if (border.size() != 4 || (!size.empty() && size.size() != 2) ||
        !std::ranges::all_of(border, is_extent) || !std::ranges::all_of(size, is_extent))
      throw bad_input("wanted four extents as 'border', and two or none as 'scale'");
    const Shape ends = size.empty() ? Shape{image[2] - border[3], image[3] - border[2]}
                                    : Shape{border[1] + size[0], border[0] + size[1]};
    if (ends[0] < border[1] || ends[1] < border[0] || ends[0] > image[2] || ends[1] > image[3])
      throw bad_input("'border' and 'scale' do not fit {}", describe(form_.info(0)));
    return apply("slice", {x()},
                 {{"starts", Shape{border[1], border[0]}}, {"ends", ends}, {"axes", Shape{2, 3}}});
  }

  // Before operator set 9 it had flags in place of axes.
  ModelValue mean_variance() {
    require_image();
    const Json axes{
        {"axes", form_.take_integer("across_channels", 0) != 0 ? Shape{0, 1, 2, 3} : Shape{0, 2, 3}}};
    if (form_.take_integer("normalize_variance", 1) != 0)
      return apply("mean_variance_normalization", {x()}, axes);
    return apply("sub", {x(), apply("reduce_mean", {x()}, axes)});
  }

  ModelValue flex_attention() {
    const TensorInfo& q = form_.info(0);
    const TensorInfo& k = form_.info(1);
    const TensorInfo& v = form_.info(2);
    if (q.rank() != 4 || k.rank() != 4 || v.rank() != 4 || q.dtype != k.dtype || q.dtype != v.dtype ||
        q.shape[0] != k.shape[0] || !std::equal(k.shape.begin(), k.shape.end() - 1, v.shape.begin()) ||
        k.shape[1] == 0 || q.shape[1] % k.shape[1] != 0) {
      throw bad_input(
          "Q is {}, K {} and V {}; wanted [batch, heads, positions, size] of one type, with K's heads "
          "dividing Q's",
          describe(q), describe(k), describe(v));
    }
    const Json precision = form_.params.value("softmax_precision", Json(name_of(computed_type(q.dtype))));
    // The queries of the heads that share a key are more rows of one product.
    const Shape rows{q.shape[0], k.shape[1], q.shape[1] / k.shape[1] * q.shape[2]};
    const auto grouped = [&](const ModelValue& value) { return with_leading(value, rows); };
    const auto by_head = [&](const ModelValue& value) {
      return with_leading(value, {q.shape[0], q.shape[1], q.shape[2]});
    };
    const ModelValue keys =
        apply("transpose", {cast(form_.inputs[1], precision)}, {{"perm", Shape{0, 1, 3, 2}}});
    const ModelValue products = by_head(apply("mat_mul", {grouped(cast(x(), precision)), keys}));
    const ModelValue scores =
        modified("score_mod", times(products, "scale", 1 / std::sqrt(static_cast<double>(q.shape[3]))));
    const ModelValue weights = modified("prob_mod", apply("softmax", {scores}));
    return cast(by_head(apply("mat_mul", {grouped(weights), cast(form_.inputs[2], precision)})),
                name_of(q.dtype));
  }

 private:
  [[nodiscard]] const ModelValue& x() const { return form_.inputs[0]; }

  const Shape& require_image() const {
    if (form_.info(0).rank() != 4)
      throw bad_input("the input is {}; wanted N x C x H x W", describe(form_.info(0)));
    return form_.info(0).shape;
  }

  ModelValue apply(std::string_view op, const std::vector<ModelValue>& inputs,
                   const Json& params = Json::object()) {
    return calls_.compute(op, params, inputs);
  }

  ModelValue cast(const ModelValue& value, const Json& type) {
    return type == name_of(value.value.info().dtype) ? value : apply("cast", {value}, {{"to", type}});
  }

  /// An attribute as a constant, by default of the input's type.
  [[nodiscard]] ModelValue numbers(const char* name, double otherwise,
                                   std::optional<DType> type = std::nullopt) const {
    const Json given = form_.params.value(name, Json(otherwise));
    Tensor tensor(TensorInfo{type.value_or(form_.info(0).dtype),
                             given.is_array() ? Shape{std::ssize(given)} : Shape()});
    std::int64_t next = 0;
    for (const Json& entry : given) {
      if (!as_real(entry)) throw wrong_param(name, given, "numbers");
      tensor.set_bits(next++, float_bits(tensor.dtype(), *as_real(entry)));
    }
    return {tensor, true};
  }

  ModelValue times(const ModelValue& value, const char* name, double otherwise) {
    return apply("mul", {value, numbers(name, otherwise, value.value.info().dtype)});
  }

  static ModelValue with_leading(ModelValue value, Shape shape) {
    shape.push_back(value.value.info().shape.back());
    value.value = value.value.reshaped(shape);
    return value;
  }

  ModelValue modified(const std::string& graph, const ModelValue& value) {
    if (!node_.graphs.contains(graph)) return value;
    const std::vector<ModelValue> results = run_graph_(graph, {&value, 1});
    if (results.size() != 1 || results[0].value.info() != value.value.info())
      throw bad_input("'{}' must give one tensor like the one that it takes, {}", graph,
                      describe(value.value.info()));
    return results[0];
  }

  const Node& node_;
  Form form_;
  NodeCalls& calls_;
  const SubgraphRunner& run_graph_;
};

using Composition = ModelValue (Composite::*)();

Composition composition_of(const Node& node) {
  static const std::map<std::string, Composition> compositions{
      {"Affine", &Composite::affine},
      {"Scale", &Composite::scale},
      {"ScaledTanh", &Composite::scaled_tanh},
      {"ParametricSoftplus", &Composite::parametric_softplus},
      {"ImageScaler", &Composite::image_scaler},
      {"Crop", &Composite::crop},
      {"ai.onnx.preview.FlexAttention", &Composite::flex_attention}};
  const std::string type = node.full_type();
  if (type == "MeanVarianceNormalization" && node.operator_set < 9 && !node.attributes.contains("axes"))
    return &Composite::mean_variance;
  return compositions.contains(type) ? compositions.at(type) : nullptr;
}

}  // namespace

bool is_composite(const Node& node) {
  return composition_of(node) != nullptr;
}

ModelValue run_composite(const Node& node, std::span<const ModelValue> inputs, NodeCalls& calls,
                         const SubgraphRunner& run_graph) {
  return std::invoke(composition_of(node), Composite(node, inputs, calls, run_graph));
}

}  // namespace tensorop
