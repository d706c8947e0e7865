#include "reference/crop_and_resize.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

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

std::vector<std::int64_t> images_of_boxes(const Tensor& indices, std::int64_t batch) {
  std::vector<std::int64_t> images;
  for (std::int64_t box = 0; box < indices.elements(); ++box) {
    const std::int64_t image = to_signed(indices.dtype(), indices.bits(box));
    if (image < 0 || image >= batch) {
      throw bad_input(
          "crop_and_resize: input 'box_indices' has {} at position {}; wanted at least 0 and less than "
          "the number of images, {}",
          image, box, batch);
    }
    images.push_back(image);
  }
  return images;
}

/// Appends the taps of one box along one axis. The arithmetic is TensorFlow's, in f32, so that ties between
/// pixels and samples on the image's edge fall as they do there.
void add_taps(std::vector<Tap>& taps, float from, float to, std::int64_t count, std::int64_t pixels,
              bool bilinear) {
  const auto last = static_cast<float>(pixels - 1);
  const float step = count > 1 ? (to - from) * last / static_cast<float>(count - 1) : 0;
  const float start =
      count > 1 ? from * last : static_cast<float>(0.5 * (from + to) * static_cast<double>(pixels - 1));
  const auto within_image = [](float edge) { return edge >= 0 && edge <= 1; };
  const auto pixel = [&](float whole) { return std::min(static_cast<std::int64_t>(whole), pixels - 1); };

  for (std::int64_t i = 0; i < count; ++i) {
    float position = start + static_cast<float>(i) * step;
    if (within_image(from) && within_image(to)) position = std::clamp(position, 0.0F, last);
    if (std::isnan(position) || position < 0 || position > last) {
      taps.push_back({.inside = false});
    } else if (bilinear) {
      taps.push_back(
          {pixel(std::floor(position)), pixel(std::ceil(position)), position - std::floor(position)});
    } else {
      taps.push_back({pixel(std::round(position)), pixel(std::round(position))});
    }
  }
}

Lowering lower(const TensorInfo& image, const Crops& crops, const Tensor& boxes, const Tensor& indices) {
  SampleProblem problem{.image = image,
                        .box_images = images_of_boxes(indices, image.shape[0]),
                        .interpolate = crops.bilinear,
                        .outside = crops.extrapolation};
  for (std::int64_t box = 0; box < indices.elements(); ++box) {
    const auto edge = [&](int which) { return static_cast<float>(boxes.value(4 * box + which)); };
    add_taps(problem.rows, edge(0), edge(2), crops.height, image.shape[1], crops.bilinear);
    add_taps(problem.columns, edge(1), edge(3), crops.width, image.shape[2], crops.bilinear);
  }
  Lowering lowering;
  lowering.steps.push_back(step_on(std::move(problem), 1, 1));
  return lowering;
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

  operation.value_inputs = {1, 2};
  operation.check_values = [batch = image.shape[0]](std::span<const Tensor> inputs) {
    images_of_boxes(inputs[2], batch);
  };
  operation.lower = [image, crops, elements](std::span<const Tensor> inputs) {
    return elements == 0 ? Lowering{} : lower(image, crops, inputs[1], inputs[2]);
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
