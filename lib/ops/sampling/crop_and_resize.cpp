#include "reference/crop_and_resize.hpp"

#include <algorithm>
#include <bit>

#include "families/sample/problem.hpp"
#include "ops/common.hpp"
#include "ops/operators.hpp"
#include "ops/params.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

using reference::Crops;

void check_inputs(const TensorInfo& image, const TensorInfo& boxes, const TensorInfo& indices) {
  if (image.rank() != 4 || image.shape[1] == 0 || image.shape[2] == 0) {
    throw bad_input("input 'image' is {}; wanted NxHxWxC with at least one row and column", describe(image));
  }
  if (boxes.dtype != DType::f32 || boxes.rank() != 2 || boxes.shape[1] != 4) {
    throw bad_input("input 'boxes' is {}; wanted f32 Bx4", describe(boxes));
  }
  if ((indices.dtype != DType::i32 && indices.dtype != DType::i64) ||
      indices.shape != Shape{boxes.shape[0]}) {
    throw bad_input("input 'box_indices' is {}; wanted i32 or i64 of shape {}, one for each box",
                    describe(indices), boxes.shape[0]);
  }
}

Precondition indices_name_images(DType type, std::int64_t images) {
  return {2, {ValidValues::Kind::within, 0, images - 1}, [=](std::int64_t box, Bits index) {
            return bad_input(
                "crop_and_resize: input 'box_indices' has {} at position {}; wanted at least 0 and less than "
                "the number of images, {}",
                to_signed(type, index), box, images);
          }};
}

void define_crop_and_resize(Params& params, Operation& operation) {
  const TensorInfo& image = operation.inputs[0];
  const TensorInfo& boxes = operation.inputs[1];
  const TensorInfo& indices = operation.inputs[2];
  check_inputs(image, boxes, indices);
  // Beyond 2^24, f32 coordinates cannot tell one sample from the next.
  const Shape size = params.integers("crop_size", 2, "height and width", {1, 1 << 24});
  const auto outside = static_cast<std::uint32_t>(params.element("extrapolation_value", DType::f32));
  const Crops crops{size[0], size[1], params.text("method") == "bilinear", std::bit_cast<float>(outside)};
  set_output(operation, 0, {DType::f32, {boxes.shape[0], size[0], size[1], image.shape[3]}});

  const std::int64_t elements = operation.outputs[0].elements();
  const std::int64_t taps = std::min(image.elements(), elements * (crops.bilinear ? 4 : 1));
  count_bytes(operation, taps * size_of(image.dtype) + boxes.bytes() + indices.bytes());
  const bool fits_f32 = image.dtype == DType::f32 || size_of(image.dtype) < 4;
  operation.sum_length = fits_f32 ? 0 : 1;
  if (crops.bilinear) {
    operation.sum_length = 4;
    operation.flops = 9 * elements;
  }

  operation.position_inputs = {1, 2};
  operation.preconditions.push_back(indices_name_images(indices.dtype, image.shape[0]));
  const SampleProblem problem{image,          boxes.shape[0],     size[0], size[1], indices.dtype,
                              crops.bilinear, crops.extrapolation};
  // With no images, no index is valid.
  const bool has_work = elements > 0 && image.shape[0] > 0;
  operation.lower = [problem, has_work] {
    return has_work ? Lowering{{step_on(problem, 3, 1)}} : Lowering{};
  };
  operation.reference = [crops](std::span<const Tensor> inputs, int, Range range) {
    return reference::crop_and_resize(inputs[0], inputs[1], inputs[2], crops, range);
  };
}

}  // namespace

std::vector<OperatorSchema> crop_and_resize_operators() {
  return {
      {.name = "crop_and_resize",
       .group = "Sampling",
       .summary = "Resamples boxes of a batch of images to one size, as TensorFlow does",
       .inputs = {{"image", "NxHxWxC"},
                  {"boxes", "f32 Bx4: y1, x1, y2, x2, where 0 is the first pixel and 1 the last"},
                  {"box_indices", "i32 or i64 B: the image that each box is in"}},
       .outputs = {{"crops", "f32 B x height x width x C"}},
       .params = {{"crop_size", ParamKind::integers, "",
                   "Height and width of each crop; one number stands for both", true},
                  {.name = "method",
                   .kind = ParamKind::choice,
                   .default_value = "bilinear",
                   .help = "How a sample between pixels is read",
                   .choices = {"bilinear", "nearest"}},
                  {"extrapolation_value", ParamKind::real, "0", "The value of samples outside the image"}},
       .types = numeric_types(),
       .example = {{"rand:{T}:2x16x16x3", "rand:f32:4x4:0..1", "rand:i32:4:0..1"}, {"crop_size=7,7"}},
       .define = define_crop_and_resize}};
}

}  // namespace tensorop
