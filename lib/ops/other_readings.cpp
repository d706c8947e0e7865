#include "ops/other_readings.hpp"

#include <nlohmann/json.hpp>

#include "ops/common.hpp"
#include "ops/pooling/overhang.hpp"
#include "ops/registry.hpp"

namespace tensorop {
namespace {

// Each changes the parameters and returns what that means, or nothing where both readings are one.

std::string corners_by_extent(const Operation& operation, Json& params) {
  if (params.at("coordinate_transformation_mode") != "align_corners") return "";
  if (!params.contains("scales") && params.at("keep_aspect_ratio_policy") == "stretch") return "";
  params.erase("scales");
  params.update({{"axes", first_axes(operation.inputs[0].shape.size())},
                 {"sizes", operation.outputs[0].shape},
                 {"keep_aspect_ratio_policy", "stretch"}});
  return "ONNX Runtime and PyTorch align the corners of the rounded extent, where ONNX takes the extent "
         "times the scale";
}

std::string empty_axes_as_all(const Operation& /*operation*/, Json& params) {
  if (params.value("axes", Json()) != Json::array()) return "";
  params.erase("axes");
  return "ONNX Runtime takes an empty 'axes' for all axes of extent 1, where ONNX takes it for none";
}

std::string mask_and_cap_swapped(const Operation& /*operation*/, Json& params) {
  const bool mask_first = params.at("mask_first") != 0;
  if (params.at("softcap") == 0 && params.at("qk_matmul_output_mode") != 1) return "";
  params["mask_first"] = !mask_first;
  return mask_first ? "ONNX from 1.22 on applies 'softcap' before the mask (mask_first=0)"
                    : "ONNX up to 1.21 and ONNX Runtime 1.24 apply the mask before 'softcap' (mask_first=1)";
}

std::string overhang_counted(const Operation& operation, Json& params) {
  if (params.at("count_include_pad") == 0) return "";
  params = with_overhang_as_padding(operation);
  return "before operator set 19, ONNX Runtime divides by the whole window, where ONNX leaves out what "
         "overhangs the padding";
}

// A pool without strides or padding, whose windows make up the difference, unpools to just that shape.
std::string indices_in_output(const Operation& operation, Json& params) {
  if (!params.contains("output_shape")) return "";
  const Shape& input = operation.inputs[0].shape;
  Shape kernel;
  for (std::size_t axis = 2; axis < input.size(); ++axis)
    kernel.push_back(operation.outputs[0].shape[axis] - input[axis] + 1);
  params.update({{"kernel_shape", kernel}, {"strides", 1}, {"pads", 0}});
  return "ONNX Runtime and PyTorch take the indices as flat in 'output_shape', where ONNX takes the shape "
         "that the pool's parameters give";
}

}  // namespace

std::optional<OtherReading> other_reading(const Operation& operation) {
  static const std::map<std::string, std::string (*)(const Operation&, Json&)> readings{
      {"resize", corners_by_extent},
      {"squeeze", empty_axes_as_all},
      {"attention", mask_and_cap_swapped},
      {"average_pool", overhang_counted},
      {"max_unpool", indices_in_output}};
  if (!readings.contains(operation.name)) return std::nullopt;
  Json params = *operation.params;
  const std::string meaning = readings.at(operation.name)(operation, params);
  if (meaning.empty()) return std::nullopt;
  try {
    return OtherReading{configure(find_operator(operation.name), params, operation.inputs,
                                  static_cast<int>(operation.outputs.size())),
                        meaning};
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace tensorop
