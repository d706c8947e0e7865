// Where an operator set had a node in another form than today's.

#include "model/form.hpp"
#include "ops/common.hpp"

namespace tensorop {
namespace {

// The second input stood at `axis` of the first, and not at its end.
void align_second_input(Form& form, std::int64_t axis) {
  const int rank = form.info(0).rank();
  Shape shape = form.info(1).shape;
  if (axis < 0) axis += rank;
  if (axis < 0 || axis > rank - std::ssize(shape))
    throw bad_input("'axis' is {}, at which {} does not fit {}", axis, format_shape(shape),
                    describe(form.info(0)));
  shape.resize(rank - axis, 1);
  form.view_as(1, shape);
}

void broadcast_flags(Form& form) {
  const bool has_axis = form.params.contains("axis");
  const std::int64_t axis = form.take_integer("axis", 0);
  if (form.take_integer("broadcast", 0) != 0 && has_axis) align_second_input(form, axis);
}

void slope_by_channel(Form& form) {
  if (form.info(1).rank() == 1 && form.info(0).rank() > 1) align_second_input(form, 1);
}

// All axes from `axis` on were one.
void flattened_rows(Form& form) {
  const TensorInfo input = form.info(0);
  const std::size_t axis = resolve_axes("axis", {form.take_integer("axis", 1)}, input).front();
  form.params["axis"] = -1;
  if (axis + 1 == input.shape.size()) return;
  const AxisSplit split = split_at(input.shape, 0, axis);
  form.view_as(0, {split.length, split.inner});
  form.node_shape = input.shape;
}

// Without `spatial`, each element of a sample had statistics of its own.
void spatial_flag(Form& form) {
  form.params.erase("is_test");
  const TensorInfo input = form.info(0);
  if (form.take_integer("spatial", 1) != 0 || input.rank() < 2) return;
  form.view_as(0, {input.shape[0], split_at(input.shape, 0, 1).inner});
  for (std::size_t i = 1; i < form.inputs.size(); ++i) form.view_as(i, {form.info(i).elements()});
  form.node_shape = input.shape;
}

// The scale and the bias were one for each group, which makes each group an instance.
void scale_by_group(Form& form) {
  const TensorInfo input = form.info(0);
  const std::int64_t groups = form.info(1).elements();
  if (input.rank() < 2 || groups == 0 || groups == input.shape[1] || input.shape[1] % groups != 0 ||
      form.attribute("num_groups") != groups)
    return;
  form.view_as(0, {input.shape[0], groups, split_at(input.shape, 0, 1).inner / groups});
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
  if (form.attribute("mode") == "bilinear") form.params["mode"] = "linear";
  form.params["coordinate_transformation_mode"] = "asymmetric";
  form.params["nearest_mode"] = "ceil_if_shrinking";
  if (form.inputs.size() > 1) form.inputs.insert(form.inputs.begin() + 1, left_out());
}

void pad_value(Form& form) {
  if (!form.params.contains("value")) return;
  form.params["constant_value"] = Json(form.params["value"]);
  form.params.erase("value");
}

void sampling_modes(Form& form) {
  if (form.attribute("mode") == "bilinear") form.params["mode"] = "linear";
  if (form.attribute("mode") == "bicubic") form.params["mode"] = "cubic";
}

// Naming the statistics as outputs was how to ask for the batch's own.
void training_by_outputs(Form& form) {
  if (form.outputs > 1) form.params["training_mode"] = 1;
}

std::function<void(Form&)> dropping(const char* name) {
  return [name](Form& form) { form.params.erase(name); };
}

std::function<void(Form&)> defaulting(const char* name, const Json& value) {
  return [name, value](Form& form) { form.default_to(name, value); };
}

}  // namespace

const std::vector<Rewrite>& old_forms() {
  static const std::vector<Rewrite> forms{
      {{"Add", "Sub", "Mul", "Div", "Pow", "And", "Or", "Xor", "Equal", "Greater", "Less"},
       broadcast_flags,
       7,
       {"axis", "broadcast"}},
      {{"Gemm"}, dropping("broadcast"), 7, {"broadcast"}},
      {{"PRelu"}, slope_by_channel, 7},
      {{"Dropout"}, dropping("is_test"), 7, {"is_test"}},
      {{"Dropout"}, defaulting("float_mask", 1), 10},
      {{"RNN", "GRU", "LSTM"}, dropping("output_sequence"), 7, {"output_sequence"}},
      {{"BatchNormalization"}, spatial_flag, 9, {"is_test", "spatial"}},
      {{"BatchNormalization"}, training_by_outputs, 14},
      {{"Pad"}, pad_value, 11, {"value"}},
      {{"Resize"}, asymmetric_resize, 11, {"mode"}},
      {{"Upsample"}, asymmetric_resize, INT64_MAX, {"mode", "height_scale", "width_scale"}},
      {{"Softmax", "LogSoftmax", "Hardmax"}, flattened_rows, 13},
      {{"RoiAlign"}, defaulting("coordinate_transformation_mode", "output_half_pixel"), 16},
      {{"DFT"}, defaulting("axis", 1), 20},
      {{"GridSample"}, sampling_modes, 20, {"mode"}},
      {{"GroupNormalization"}, scale_by_group, 21},
  };
  return forms;
}

std::string_view current_name(std::string_view op_type) {
  static const std::map<std::string_view, std::string_view> names{{"Upsample", "Resize"},
                                                                  {"Scatter", "ScatterElements"},
                                                                  {"DynamicSlice", "Slice"},
                                                                  {"MemcpyFromHost", "Identity"},
                                                                  {"MemcpyToHost", "Identity"}};
  const auto found = names.find(op_type);
  return found == names.end() ? op_type : found->second;
}

}  // namespace tensorop
