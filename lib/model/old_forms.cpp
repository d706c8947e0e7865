#include "model/old_forms.hpp"

#include <cmath>

#include "ops/common.hpp"
#include "ops/param_values.hpp"
#include "ops/registry.hpp"

namespace tensorop {
namespace {

/// Removes an attribute, and gives its value.
std::int64_t take_integer(Form& form, const char* name, std::int64_t otherwise) {
  const Json value = form.params.value(name, Json(otherwise));
  form.params.erase(name);
  if (!as_integer(value)) throw wrong_param(name, value, "an integer");
  return *as_integer(value);
}

void default_to(Form& form, const char* name, const Json& value) {
  if (!form.params.contains(name)) form.params[name] = value;
}

const TensorInfo& input_info(const Form& form, std::size_t place) {
  if (place >= form.inputs.size() || form.inputs[place].value.info().absent)
    throw bad_input("input {} is missing", place + 1);
  return form.inputs[place].value.info();
}

void view_as(Form& form, std::size_t place, const Shape& shape) {
  form.inputs[place].value = form.inputs[place].value.reshaped(shape);
}

// The second input stood at `axis` of the first, and not at its end.
void align_second_input(Form& form, std::int64_t axis) {
  const int rank = input_info(form, 0).rank();
  Shape shape = input_info(form, 1).shape;
  if (axis < 0) axis += rank;
  if (axis < 0 || axis > rank - std::ssize(shape))
    throw bad_input("'axis' is {}, at which {} does not fit {}", axis, format_shape(shape),
                    describe(input_info(form, 0)));
  shape.resize(rank - axis, 1);
  view_as(form, 1, shape);
}

void broadcast_flags(Form& form) {
  const bool has_axis = form.params.contains("axis");
  const std::int64_t axis = take_integer(form, "axis", 0);
  if (take_integer(form, "broadcast", 0) != 0 && has_axis) align_second_input(form, axis);
}

void slope_by_channel(Form& form) {
  if (input_info(form, 1).rank() == 1 && input_info(form, 0).rank() > 1) align_second_input(form, 1);
}

// All axes from `axis` on were one.
void flattened_rows(Form& form) {
  const TensorInfo input = input_info(form, 0);
  const std::size_t axis = resolve_axes("axis", {take_integer(form, "axis", 1)}, input).front();
  form.params["axis"] = -1;
  if (axis + 1 == input.shape.size()) return;
  const AxisSplit split = split_at(input.shape, 0, axis);
  view_as(form, 0, {split.length, split.inner});
  form.node_shape = input.shape;
}

// Without `spatial`, each element of a sample had statistics of its own.
void spatial_flag(Form& form) {
  form.params.erase("is_test");
  const TensorInfo input = input_info(form, 0);
  if (take_integer(form, "spatial", 1) != 0 || input.rank() < 2) return;
  view_as(form, 0, {input.shape[0], split_at(input.shape, 0, 1).inner});
  for (std::size_t i = 1; i < form.inputs.size(); ++i) view_as(form, i, {input_info(form, i).elements()});
  form.node_shape = input.shape;
}

// The scale and the bias were one for each group, which makes each group an instance.
void scale_by_group(Form& form) {
  const TensorInfo input = input_info(form, 0);
  const std::int64_t groups = input_info(form, 1).elements();
  if (input.rank() < 2 || groups == 0 || groups == input.shape[1] || input.shape[1] % groups != 0 ||
      form.params.value("num_groups", Json()) != groups)
    return;
  view_as(form, 0, {input.shape[0], groups, split_at(input.shape, 0, 1).inner / groups});
  form.node_shape = input.shape;
}

// There was no region before the scales, and no choice of coordinates.
void asymmetric_resize(Form& form) {
  if (form.params.contains("height_scale") && form.params.contains("width_scale")) {
    form.params["scales"] =
        Json::array({1, 1, form.params.at("height_scale"), form.params.at("width_scale")});
    form.params.erase("height_scale");
    form.params.erase("width_scale");
  }
  if (form.params.value("mode", Json()) == "bilinear") form.params["mode"] = "linear";
  form.params["coordinate_transformation_mode"] = "asymmetric";
  form.params["nearest_mode"] = "ceil_if_shrinking";
  if (form.inputs.size() > 1) form.inputs.insert(form.inputs.begin() + 1, left_out());
}

void resize_operands(Form& form) {
  // An empty tensor is the older way to leave one out.
  for (std::size_t i = 1; i < form.inputs.size(); ++i) {
    if (form.inputs[i].value.info().elements() == 0) form.inputs[i] = left_out();
  }
}

// ONNX leaves these roundings open, so a model gets ONNX Runtime's.
void resize_roundings(Form& form) {
  if (form.params.value("mode", Json("nearest")) == "nearest") {
    form.params["f32_coordinates"] = 1;
  } else if (!is_float(input_info(form, 0).dtype)) {
    form.params["truncate"] = form.params.value("antialias", Json(0)) == 0;
  }
}

void pad_value(Form& form) {
  if (!form.params.contains("value")) return;
  form.params["constant_value"] = Json(form.params["value"]);
  form.params.erase("value");
}

// The bounds were by default the limits of f32. Exporters wrote those for no bound, also where the data is
// narrower.
void clip_limits(Form& form) {
  default_to(form, "min", std::numeric_limits<float>::lowest());
  default_to(form, "max", std::numeric_limits<float>::max());
  if (size_of(input_info(form, 0).dtype) > 2 && is_float(input_info(form, 0).dtype)) return;
  for (const char* name : {"min", "max"}) {
    const double bound = as_real(form.params.value(name, Json())).value_or(0);
    if (std::abs(bound) >= std::numeric_limits<float>::max()) form.params.erase(name);
  }
}

void whole_depth(Form& form) {
  if (form.inputs.size() < 2) return;
  const Value& depth = form.inputs[1].value;
  if (!has_data(depth) || !is_float(depth.info().dtype) || depth.info().elements() != 1) return;
  form.params["depth"] = std::trunc(depth.read({0, 1}).value(0));
  form.inputs[1] = left_out();
}

void sampling_modes(Form& form) {
  if (form.params.value("mode", Json()) == "bilinear") form.params["mode"] = "linear";
  if (form.params.value("mode", Json()) == "bicubic") form.params["mode"] = "cubic";
}

struct OldForm {
  std::vector<std::string_view> op_types;
  std::int64_t before;  // The first operator set that no longer has it.
  std::function<void(Form&)> update;
};

std::function<void(Form&)> dropping(const char* name) {
  return [name](Form& form) { form.params.erase(name); };
}

std::function<void(Form&)> defaulting(const char* name, const Json& value) {
  return [name, value](Form& form) { default_to(form, name, value); };
}

const std::vector<OldForm>& old_forms() {
  static const std::vector<OldForm> forms{
      {{"Add", "Sub", "Mul", "Div", "Pow", "And", "Or", "Xor", "Equal", "Greater", "Less"},
       7,
       broadcast_flags},
      {{"Gemm"}, 7, dropping("broadcast")},
      {{"PRelu"}, 7, slope_by_channel},
      {{"Dropout"}, 7, dropping("is_test")},
      {{"Dropout"}, 10, defaulting("float_mask", 1)},
      {{"RNN", "GRU", "LSTM"}, 7, dropping("output_sequence")},
      {{"BatchNormalization"}, 9, spatial_flag},
      {{"Pad"}, 11, pad_value},
      {{"Clip"}, 11, clip_limits},
      {{"Resize"}, 11, asymmetric_resize},
      {{"Upsample"}, INT64_MAX, asymmetric_resize},
      {{"Resize"}, INT64_MAX, resize_operands},
      {{"Resize", "Upsample"}, INT64_MAX, resize_roundings},
      {{"OneHot"}, INT64_MAX, whole_depth},
      {{"Softmax", "LogSoftmax", "Hardmax"}, 13, flattened_rows},
      {{"RoiAlign"}, 16, defaulting("coordinate_transformation_mode", "output_half_pixel")},
      {{"DFT"}, 20, defaulting("axis", 1)},
      {{"GridSample"}, 20, sampling_modes},
      {{"GroupNormalization"}, 21, scale_by_group},
  };
  return forms;
}

}  // namespace

std::string_view current_name(std::string_view op_type) {
  if (op_type == "Upsample") return "Resize";
  return op_type == "Scatter" ? "ScatterElements" : op_type;
}

void bring_up_to_date(const Node& node, Form& form) {
  if (!node.domain.empty()) return;
  if (node.operator_set < 6) form.params.erase("consumed_inputs");
  for (const OldForm& old : old_forms()) {
    if (node.operator_set < old.before && std::ranges::count(old.op_types, node.op_type) > 0)
      old.update(form);
  }
}

}  // namespace tensorop
