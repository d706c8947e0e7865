// What ONNX's text leaves open or forbids, and ONNX Runtime 1.24 runs.

#include <cmath>

#include "io/formats/onnx_tensor.hpp"
#include "model/form.hpp"
#include "ops/common.hpp"
#include "ops/param_values.hpp"
#include "ops/registry.hpp"

namespace tensorop {
namespace {

bool is_blank(const Json& text) {
  return text.is_string() && text.get_ref<const std::string&>().empty();
}

// An empty tensor is the older way to leave one out.
void empty_as_left_out(Form& form) {
  for (std::size_t i = 1; i < form.inputs.size(); ++i) {
    if (form.inputs[i].value.info().elements() == 0) form.inputs[i] = left_out();
  }
}

// An attribute is f32 whatever the data is, and exporters write its limits for "none".
void convert_attribute(Form& form, const char* name) {
  const DType type = form.info(0).dtype;
  const std::optional<double> given = as_real(form.attribute(name));
  if (!given || type == DType::boolean) return;
  if (is_float(type)) {
    if (std::isinf(to_double(type, float_bits(type, *given))))
      form.params[name] = *given > 0 ? "inf" : "-inf";
  } else if (*given <= static_cast<double>(lowest_of(type))) {
    form.params[name] = lowest_of(type);
  } else if (*given >= static_cast<double>(highest_of(type))) {
    form.params[name] = highest_of(type);
  } else {
    form.params[name] = std::trunc(*given);
  }
}

void resize_roundings(Form& form) {
  convert_attribute(form, "extrapolation_value");
  if (is_blank(form.attribute("nearest_mode"))) form.params["nearest_mode"] = "ceil_if_shrinking";
  if (form.params.value("mode", Json("nearest")) == "nearest") {
    form.params["f32_coordinates"] = 1;
  } else if (!is_float(form.info(0).dtype)) {
    form.params["truncate"] = form.params.value("antialias", Json(0)) == 0;
  }
}

void pad_constant(Form& form) {
  convert_attribute(form, "constant_value");
}

// A bound that is not given is the greatest finite number, which an infinity is clipped to.
void clip_limits(Form& form, double greatest) {
  if (is_float(form.info(0).dtype) && size_of(form.info(0).dtype) > 2) {
    form.default_to("min", -greatest);
    form.default_to("max", greatest);
  }
  convert_attribute(form, "min");
  convert_attribute(form, "max");
}

void clip_in_f32(Form& form) {
  clip_limits(form, std::numeric_limits<float>::max());
}

void clip_in_own_type(Form& form) {
  form.info(0).dtype == DType::f64 ? clip_limits(form, std::numeric_limits<double>::max())
                                   : clip_in_f32(form);
}

void whole_depth(Form& form) {
  if (form.inputs.size() < 2) return;
  const Value& depth = form.inputs[1].value;
  if (!has_data(depth) || !is_float(depth.info().dtype) || depth.info().elements() != 1) return;
  form.params["depth"] = std::trunc(depth.read({0, 1}).value(0));
  form.inputs[1] = left_out();
}

void wrapping_cast(Form& form, std::optional<DType> to) {
  if (is_float(form.info(0).dtype) && to && is_integer(*to)) form.params["wrap"] = 1;
}

void cast_to_attribute(Form& form) {
  wrapping_cast(form, from_onnx_type(as_integer(form.attribute("to")).value_or(0)));
}

void cast_to_input(Form& form) {
  wrapping_cast(form, form.info(1).dtype);
}

void auto_pad_first(Form& form) {
  const Json mode = form.attribute("auto_pad");
  if (is_blank(mode)) form.params.erase("auto_pad");
  if (mode == "VALID" || mode == "SAME_UPPER" || mode == "SAME_LOWER") form.params.erase("pads");
}

void pool_windows(Form& form) {
  form.params["allow_small_input"] = 1;
  // So that ceil_mode applies.
  if (form.attribute("auto_pad") == "VALID") form.params.erase("auto_pad");
}

void bias_of_any_shape(Form& form) {
  if (form.has_input(2)) form.view_as(2, {form.info(2).elements()});
}

void transposed_extents(Form& form) {
  const Shape& input = form.info(0).shape;
  const Shape& weights = form.info(1).shape;
  Shape wanted = form.integers("output_shape");
  if (input.size() < 3 || weights.size() != input.size()) return;
  if (wanted.size() == input.size())
    form.params["output_shape"] = wanted = Shape(wanted.begin() + 2, wanted.end());
  const std::size_t rank = input.size() - 2;
  const bool odd_at_end = form.attribute("auto_pad") == "SAME_UPPER";
  if ((!odd_at_end && form.attribute("auto_pad") != "SAME_LOWER") ||
      (!wanted.empty() && wanted.size() != rank))
    return;
  // SAME only cuts. An output that is too short stays so, unless `output_shape` lengthens it at its end.
  Shape pads(2 * rank);
  Shape added;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const auto held = [](std::int64_t number) { return std::clamp<std::int64_t>(number, 0, INT32_MAX / 2); };
    const auto entry = [&](const char* name, std::int64_t otherwise) {
      const Shape list = form.integers(name);
      return axis < list.size() ? held(list[axis]) : otherwise;
    };
    const std::int64_t spread = held(input[axis + 2]) * entry("strides", 1);
    const std::int64_t whole = spread - entry("strides", 1) +
                               (held(weights[axis + 2]) - 1) * entry("dilations", 1) + 1 +
                               entry("output_padding", 0);
    const std::int64_t cut = whole - (wanted.empty() ? std::min(spread, whole) : held(wanted[axis]));
    pads[axis] = std::max<std::int64_t>(odd_at_end ? cut / 2 : cut - cut / 2, 0);
    pads[rank + axis] = std::max<std::int64_t>(cut - pads[axis], 0);
    added.push_back(entry("output_padding", 0) + std::max<std::int64_t>(-cut, 0));
  }
  form.params.erase("output_shape");
  form.params.update({{"auto_pad", "NOTSET"}, {"pads", pads}, {"output_padding", added}});
}

void layout_flag(Form& form) {
  if (form.take_integer("channels_last", 0) != 0) form.params["layout"] = "nhwc";
}

void each_axis_once(Form& form) {
  const std::optional<Shape> given = form.has_input(1) ? form.input_integers(1) : form.integers("axes");
  if (!given || given->empty()) return;
  const int rank = form.info(0).rank();
  Shape axes;
  for (const std::int64_t axis : *given) {
    const auto is_same = [&](std::int64_t other) {
      return other == axis || (axis < 0 ? axis + rank : axis - rank) == other;
    };
    if (std::ranges::none_of(axes, is_same) && (rank > 0 || axis < -1 || axis > 0)) axes.push_back(axis);
  }
  form.params["axes"] = axes;
  if (form.has_input(1)) form.inputs[1] = left_out();
}

void mean_of_nothing(Form& form) {
  if (form.info(0).elements() == 0) form.schema = &find_operator("reduce_sum");
}

// The greatest integer stands for the end that the steps lead to, also backwards.
void open_ends(Form& form) {
  std::optional<Shape> ends = form.input_integers(2);
  const std::optional<Shape> steps = form.input_integers(4);
  if (!ends || !steps || ends->size() != steps->size()) return;
  for (std::size_t i = 0; i < ends->size(); ++i) {
    if ((*steps)[i] < 0 && ((*ends)[i] == INT32_MAX || (*ends)[i] == INT64_MAX)) (*ends)[i] = INT64_MIN;
  }
  form.params["ends"] = *ends;
  form.inputs[2] = left_out();
}

// An empty tensor takes no part, whatever its other extents are.
void empty_parts(Form& form) {
  const auto whole = std::ranges::find_if(
      form.inputs, [](const ModelValue& input) { return input.value.info().elements() > 0; });
  if (whole == form.inputs.end() || !as_integer(form.attribute("axis"))) return;
  Shape shape = whole->value.info().shape;
  shape[resolve_axes("axis", form.integers("axis"), whole->value.info()).front()] = 0;
  for (std::size_t i = 0; i < form.inputs.size(); ++i) {
    if (form.info(i).elements() == 0) form.view_as(i, shape);
  }
}

void long_condition(Form& form) {
  const TensorInfo& data = form.info(0);
  const Shape axis = form.integers("axis");
  const std::int64_t extent =
      axis.empty() ? data.elements() : data.shape[resolve_axes("axis", axis, data).front()];
  form.view_as(1, {std::min(form.info(1).elements(), extent)});
}

void scalar_as_list(Form& form) {
  if (form.info(0).rank() == 0) form.view_as(0, {1});
}

void slope_of_any_shape(Form& form) {
  form.params["enlarge"] = 1;
}

void withdrawn_activations(Form& form) {
  if (form.params.contains("activations")) form.params["zero_defaults"] = 1;
}

// Without a cap, ONNX 1.21's goldens and ONNX Runtime have the masked scores in mode 1. Later releases would
// only repeat mode 0 there.
void masked_scores(Form& form) {
  if (form.attribute("qk_matmul_output_mode") == 1 && form.params.value("softcap", Json(0)) == 0)
    form.params["mask_first"] = 1;
}

// A node that wants only the sum has to list the two outputs before it.
void unnamed_statistics(Form& form) {
  if (form.outputs > 3 && form.output_slots[1] == no_slot && form.output_slots[2] == no_slot)
    form.params["statistics"] = 0;
}

}  // namespace

const std::vector<Rewrite>& runtime_forms() {
  static const std::vector<Rewrite> forms{
      {{"Resize", "Split"}, empty_as_left_out},
      {{"Resize", "Upsample"}, resize_roundings, INT64_MAX, {"nearest_mode"}},
      {{"Pad"}, pad_constant},
      {{"Clip"}, clip_in_f32, 11},
      {{"Clip"}, clip_in_own_type},
      {{"OneHot"}, whole_depth},
      {{"Cast"}, cast_to_attribute},
      {{"CastLike"}, cast_to_input},
      {{"Conv", "ConvTranspose", "ConvInteger", "QLinearConv", "MaxPool", "AveragePool", "LpPool",
        "com.microsoft.QLinearConv", "com.microsoft.QLinearAveragePool", "com.microsoft.FusedConv"},
       auto_pad_first,
       INT64_MAX,
       {"auto_pad"}},
      {{"MaxPool", "AveragePool", "LpPool", "com.microsoft.QLinearAveragePool"}, pool_windows},
      {{"Conv", "ConvTranspose"}, bias_of_any_shape},
      {{"ConvTranspose"}, transposed_extents},
      {{"com.microsoft.QLinearConv"}, layout_flag, INT64_MAX, {"channels_last"}},
      {{"Squeeze", "ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd", "ReduceL1", "ReduceL2",
        "ReduceSumSquare", "ReduceLogSum", "ReduceLogSumExp"},
       each_axis_once},
      {{"ReduceMean"}, mean_of_nothing},
      {{"Slice"}, open_ends},
      {{"Concat"}, empty_parts},
      {{"Compress"}, long_condition},
      {{"NonZero"}, scalar_as_list},
      {{"PRelu"}, slope_of_any_shape},
      {{"RNN", "GRU", "LSTM"}, withdrawn_activations},
      {{"Attention"}, masked_scores},
      {{"com.microsoft.SkipLayerNormalization", "com.microsoft.SkipSimplifiedLayerNormalization"},
       unnamed_statistics},
  };
  return forms;
}

}  // namespace tensorop
