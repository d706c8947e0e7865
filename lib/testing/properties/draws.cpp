#include "testing/properties/draws.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "testing/properties/draw_parts.hpp"
#include "testing/properties/elementwise_draws.hpp"

namespace tensorop {
namespace {

Request draw_pool_kind(Generator& generator, const std::vector<std::string>& ops, bool channels_last) {
  Request request{.op = generator.pick(ops), .params = {channels_last ? "layout=nhwc" : "layout=nchw"}};
  if (request.op.ends_with("lp_pool"))
    request.params.push_back(fmt::format("p={}", generator.pick({1, 2, 2, 3, 4})));
  if (request.op.ends_with("max_pool") && generator.one_in(4)) {
    request.outputs = 2;
    if (generator.one_in(3)) request.params.emplace_back("storage_order=1");
  }
  return request;
}

/// Adds the window's parameters, and returns the least extents that it fits.
Shape draw_window(Generator& generator, Request& request) {
  const std::int64_t count = generator.pick({1, 2, 2, 2, 2, 2, 3});
  const bool like_a_network = !generator.one_in(3);
  const std::int64_t side = generator.pick({2, 2, 3, 3, 3, 3, 5, 7, 9, 13});
  const std::int64_t step = generator.pick({1, 2});
  const bool padded = !generator.one_in(3);
  Shape kernel, strides, dilations, pads(2 * count), least;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t taps =
        like_a_network ? side : generator.between(1, generator.one_in(8) ? 300 / count / count : 13);
    kernel.push_back(count == 3 ? std::min<std::int64_t>(taps, 5) : taps);
    strides.push_back(
        like_a_network ? step : generator.pick<std::int64_t>({1, 1, 2, 3, 4, kernel[i], kernel[i] + 2}));
    dilations.push_back(!like_a_network && generator.one_in(4) ? generator.between(2, 3) : 1);
    for (const std::int64_t end : {i, count + i}) {
      if (padded) pads[end] = like_a_network ? kernel[i] / 2 : generator.between(0, kernel[i] - 1);
    }
    least.push_back(
        std::max<std::int64_t>((kernel[i] - 1) * dilations[i] + 1 - pads[i] - pads[count + i], 1));
  }
  request.params.insert(request.params.end(), {list("kernel_shape", kernel), list("strides", strides),
                                               list("dilations", dilations)});
  request.params.push_back(padded && generator.one_in(6)
                               ? generator.pick({"auto_pad=SAME_UPPER", "auto_pad=SAME_LOWER"})
                               : list("pads", pads));
  if (generator.one_in(4)) request.params.emplace_back("ceil_mode=1");
  if ((request.op == "average_pool" || request.op == "l2_pool") && generator.one_in(2)) {
    request.params.emplace_back("count_include_pad=1");
  }
  return least;
}

ShapeDrawer pools(Generator& generator) {
  const bool channels_last = generator.one_in(3);
  Request common = draw_pool_kind(
      generator, {"max_pool", "max_pool", "max_pool", "average_pool", "average_pool", "l2_pool", "lp_pool"},
      channels_last);
  const DType type = draw_type(generator, common.op);
  const Shape least = draw_window(generator, common);
  return [=](Generator& shapes) {
    Shape inner = least;
    const bool one_window = shapes.one_in(8);
    for (std::size_t i = 0; i < inner.size() && !one_window; ++i) {
      const bool row = i + 1 == inner.size() && !channels_last;
      inner[i] = std::max(inner[i], row ? draw_width(shapes) : shapes.between(1, inner.size() == 3 ? 9 : 30));
    }
    if (channels_last) inner.push_back(draw_channels(shapes));
    Request request = common;
    request.inputs = {random_source(type, with_leading_axes(shapes, inner, shapes.pick({0, 1, 2, 2, 2})))};
    return request;
  };
}

ShapeDrawer global_pools(Generator& generator) {
  const bool channels_last = generator.one_in(3);
  const Request common =
      draw_pool_kind(generator, {"global_max_pool", "global_average_pool", "global_lp_pool"}, channels_last);
  const DType type = draw_type(generator, common.op);
  return [=](Generator& shapes) {
    const bool long_plane = shapes.one_in(4);
    Shape inner{shapes.between(1, 14), shapes.between(1, 14)};
    if (long_plane) inner = {shapes.between(100, 400), shapes.between(100, 400)};
    if (!long_plane && shapes.one_in(2))
      inner = with_leading_axes(shapes, {draw_width(shapes)}, shapes.between(0, 2));
    if (channels_last) inner.push_back(long_plane ? shapes.between(1, 8) : draw_channels(shapes));
    Request request = common;
    request.inputs = {random_source(type, with_leading_axes(shapes, inner, channels_last ? 1 : 2))};
    return request;
  };
}

ShapeDrawer slices(Generator& generator) {
  const DType type = draw_type(generator, "slice");
  const std::int64_t rank = draw_rank(generator);
  const std::int64_t pixel = draw_pixel(generator);
  const bool onnx = generator.one_in(4);
  Shape steps;
  for (std::int64_t i = 0; i < rank; ++i)
    steps.push_back(generator.one_in(i + 1 == rank ? 2 : 4) ? generator.pick({-1, -1, 2, 2, -2, 3, -3, 7})
                                                            : 1);
  return [=](Generator& shapes) {
    const Shape shape = draw_shape(shapes, rank, pixel);
    Shape starts, ends;
    std::vector<std::string> entries;
    for (std::size_t i = 0; i < shape.size(); ++i) {
      const std::int64_t most =
          shapes.one_in(2) ? 0 : std::min<std::int64_t>(shape[i] / 2, shapes.pick({3, 3, 40}));
      const std::int64_t first = shapes.between(0, most);
      const std::int64_t last = shape[i] - 1 - shapes.between(0, most);
      starts.push_back(steps[i] > 0 ? first : last);
      ends.push_back(steps[i] > 0 ? last + 1 : first - 1 - shape[i]);
      if (shapes.one_in(20)) entries.emplace_back("None");
      entries.push_back(shapes.one_in(12) ? std::to_string(first)
                                          : fmt::format("{}:{}:{}", starts[i], ends[i], steps[i]));
    }
    entries.emplace_back("...");
    const std::vector<std::string> inputs{random_source(type, shape)};
    if (onnx)
      return Request{"slice", {list("starts", starts), list("ends", ends), list("steps", steps)}, inputs};
    return Request{"strided_slice", {fmt::format("index={}", fmt::join(entries, ","))}, inputs};
  };
}

ShapeDrawer pads(Generator& generator) {
  const DType type = draw_type(generator, "pad");
  const std::int64_t rank = draw_rank(generator);
  const std::int64_t pixel = draw_pixel(generator);
  const std::string mode = generator.pick({"constant", "constant", "reflect", "edge", "wrap", "symmetric"});
  const std::string value =
      is_float(type) ? generator.pick({"-0.0", "1.5", "-inf"}) : std::to_string(highest_of(type) / 3 + 1);
  return [=](Generator& shapes) {
    const Shape shape = draw_shape(shapes, rank, pixel);
    Shape widths(2 * rank);
    for (std::int64_t i = 0; i < rank; ++i) {
      const bool usual = pixel > 0 ? i + 2 == rank || i + 3 == rank : i + 2 >= rank;
      if (shapes.one_in(6) == usual) continue;
      const std::int64_t most = usual && shapes.one_in(5) ? std::min<std::int64_t>(2 * shape[i] + 1, 90) : 4;
      for (const std::int64_t end : {i, rank + i})
        widths[end] = shapes.between(shapes.one_in(6) ? -3 : 0, most);
    }
    return Request{"pad",
                   {list("pads", widths), "mode=" + mode, "constant_value=" + value},
                   {random_source(type, shape)}};
  };
}

ShapeDrawer copies(Generator& generator) {
  const DType type = draw_type(generator, "copy");
  const std::int64_t rank = draw_rank(generator);
  const std::int64_t pixel = draw_pixel(generator);
  return [=](Generator& shapes) {
    const Shape source = draw_shape(shapes, rank, pixel);
    if (shapes.one_in(6)) return Request{"copy", {}, {random_source(type, source)}};
    Shape target = source;
    Shape offset;
    for (std::int64_t i = 0; i < rank; ++i) {
      const bool whole = shapes.one_in(3) || (pixel > 0 && i + 1 == rank && !shapes.one_in(4));
      const std::int64_t spare = whole ? 0 : shapes.between(1, i + 2 >= rank ? 19 : 2);
      target[i] += spare;
      offset.push_back(shapes.between(0, spare));
    }
    return Request{
        "copy", {list("offset", offset)}, {random_source(type, source), random_source(type, target)}};
  };
}

ShapeDrawer crops(Generator& generator) {
  const DType type = draw_type(generator, "crop_and_resize");
  const std::string method = generator.pick({"method=bilinear", "method=bilinear", "method=nearest"});
  return [=](Generator& shapes) {
    const Shape image{shapes.between(1, 3), shapes.between(1, 40), shapes.between(1, 67),
                      draw_channels(shapes)};
    const std::int64_t boxes = shapes.between(0, 20);
    return Request{
        "crop_and_resize",
        {list("crop_size", {shapes.between(1, 15), shapes.between(1, 33)}), method,
         "extrapolation_value=-2.5"},
        {random_source(type, image),
         random_source(DType::f32, {boxes, 4}, shapes.pick({":0..1", ":-0.3..1.3"})),
         random_source(shapes.pick({DType::i32, DType::i64}), {boxes}, fmt::format(":0..{}", image[0] - 1))}};
  };
}

}  // namespace

std::vector<Theme> all_themes() {
  std::vector<Theme> themes{
      {"pools", 6, pools},   {"global pools", 2, global_pools}, {"slices", 3, slices}, {"pads", 3, pads},
      {"copies", 2, copies}, {"broadcasts", 2, broadcasts},     {"crops", 1, crops}};
  for (const auto more : {axis_themes, product_themes, selection_themes, sequence_themes, quantized_themes,
                          statistics_themes, runtime_themes})
    std::ranges::move(more(), std::back_inserter(themes));
  return themes;
}

void add_awkward_values(Tensor& tensor, Generator& generator, bool any_bits) {
  const DType type = tensor.dtype();
  if (type == DType::boolean) return;
  const Bits sign = Bits{1} << (width_of(type) - 1);
  // As floats, these are both zeros and two subnormals.
  std::vector<Bits> tame{0, sign, 1, sign + 1};
  std::vector<Bits> wild{sign - 1, sign | (sign - 1)};
  if (is_float(type))
    wild.insert(wild.end(), {float_bits(type, INFINITY), float_bits(type, -INFINITY), float_bits(type, NAN)});

  // A NaN in every window would hide all other faults, so the wild values are rare or absent.
  const int tame_rarity = generator.pick({1, 2, 10});
  const int wild_rarity = generator.pick({7, 100, 5000, INT32_MAX});
  const bool scramble = any_bits && generator.one_in(3);
  if (is_float(type) && generator.one_in(6)) tame = {float_bits(type, -INFINITY), sign};
  for (std::int64_t index = 0; index < tensor.elements(); ++index) {
    if (generator.one_in(wild_rarity)) {
      tensor.set_bits(index, generator.pick(wild));
    } else if (generator.one_in(tame_rarity)) {
      tensor.set_bits(index, scramble ? generator.bits() : generator.pick(tame));
    }
  }
}

}  // namespace tensorop
