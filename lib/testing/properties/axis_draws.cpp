#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "testing/properties/draw_parts.hpp"
#include "testing/properties/draws.hpp"

namespace tensorop {
namespace {

// What stays the same through one draw's calls.
struct Setting {
  std::string op;
  DType type;
  std::int64_t rank;
  std::int64_t axis;
  std::uint64_t seed;  // For parameters that are compiled in.
};

// Completes a request that has its operator, and the data as its first input.
using Completion = void (*)(const Setting&, const Shape&, Generator& shapes, Request&);

std::string flag(std::string_view key, bool value) {
  return fmt::format("{}={}", key, value ? 1 : 0);
}

void name_axis(const Setting& setting, const Shape& /*shape*/, Generator& shapes, Request& request) {
  request.params.push_back(fmt::format("axis={}", setting.axis - (shapes.one_in(2) ? setting.rank : 0)));
}

void transpose(const Setting& setting, const Shape& /*shape*/, Generator& /*shapes*/, Request& request) {
  Generator generator(setting.seed);
  Shape order(setting.rank);
  std::iota(order.begin(), order.end(), 0);
  for (std::int64_t i = setting.rank - 1; i > 0; --i)
    std::swap(order[i], order[generator.between(0, i - (i == 1 ? 0 : 1))]);
  request.params.push_back(list("perm", order));
}

void concat(const Setting& setting, const Shape& shape, Generator& shapes, Request& request) {
  name_axis(setting, shape, shapes, request);
  for (std::int64_t more = shapes.between(0, 4); more > 0; --more) {
    Shape other = shape;
    other[setting.axis] = shapes.between(0, 17);
    request.inputs.push_back(random_source(setting.type, other));
  }
}

void split(const Setting& setting, const Shape& shape, Generator& shapes, Request& request) {
  name_axis(setting, shape, shapes, request);
  const std::int64_t first = shapes.between(0, shape[setting.axis]);
  request.outputs = 2;
  if (shapes.one_in(2)) request.params.push_back(list("split", {first, shape[setting.axis] - first}));
}

void tile(const Setting& setting, const Shape& /*shape*/, Generator& shapes, Request& request) {
  Shape repeats(setting.rank);
  for (std::int64_t& count : repeats) count = shapes.pick({1, 1, 2, 3});
  request.params.push_back(list("repeats", repeats));
}

void expand(const Setting& setting, const Shape& shape, Generator& shapes, Request& request) {
  Shape own = shape;
  for (std::int64_t& extent : own) extent = shapes.one_in(2) ? 1 : extent;
  request.inputs = {random_source(setting.type, own)};
  request.params.push_back(list("shape", shape));
}

void reshape(const Setting& setting, const Shape& shape, Generator& shapes, Request& request) {
  if (setting.op == "flatten") name_axis(setting, shape, shapes, request);
  if (setting.op == "reshape") request.params.push_back(list("shape", {-1, shape[setting.axis]}));
  if (setting.op == "unsqueeze") request.params.push_back(list("axes", {setting.axis, -1}));
}

void blocks(const Setting& setting, const Shape& /*shape*/, Generator& shapes, Request& request) {
  Generator generator(setting.seed);
  const std::int64_t side = generator.pick({2, 2, 3, 4});
  const std::int64_t spatial = setting.op == "space_to_depth" ? side : 1;
  const Shape shape{shapes.between(1, 3), shapes.between(1, 5) * side * side / spatial / spatial,
                    shapes.between(1, 9) * spatial, draw_width(shapes) * spatial};
  request.inputs = {random_source(setting.type, shape)};
  request.params = {fmt::format("blocksize={}", side), generator.pick({"mode=DCR", "mode=CRD"})};
}

void gather(const Setting& setting, const Shape& shape, Generator& shapes, Request& request) {
  name_axis(setting, shape, shapes, request);
  Shape indices = with_leading_axes(shapes, {}, shapes.between(0, 2));
  if (setting.op == "gather_elements") {
    indices = shape;
    for (std::int64_t& extent : indices) extent -= shapes.between(0, extent / 3);
    indices[setting.axis] = draw_width(shapes);
  }
  const std::int64_t extent = shape[setting.axis];
  request.inputs.push_back(random_source(shapes.pick({DType::i32, DType::i64}), indices,
                                         fmt::format(":{}..{}", -extent, extent - 1)));
}

void resize(const Setting& setting, const Shape& shape, Generator& shapes, Request& request) {
  Generator generator(setting.seed);
  const bool interpolates =
      (is_float(setting.type) || size_of(setting.type) <= 2 || setting.type == DType::i32) &&
      setting.type != DType::boolean && !generator.one_in(4);
  const std::string coordinates =
      shapes.pick({"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
                   "tf_crop_and_resize", "tf_half_pixel_for_nn"});
  Shape axes{setting.axis};
  for (std::int64_t axis = setting.axis - 1; axis >= 0; --axis) {
    if (!generator.one_in(3)) axes.push_back(axis);
  }
  Shape sizes;
  std::vector<double> roi(2 * axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t extent = shape[axes[i]];
    sizes.push_back(shapes.one_in(3) ? 2 * extent : shapes.between(extent / 5 + 1, 2 * extent + 3));
    roi[i] = static_cast<double>(shapes.between(-10, 40)) / 97;
    roi[axes.size() + i] = static_cast<double>(shapes.between(50, 110)) / 97;
  }
  request.params = {
      list("axes", axes),
      list("sizes", sizes),
      "coordinate_transformation_mode=" + coordinates,
      fmt::format("roi=[{}]", fmt::join(roi, ",")),
      "extrapolation_value=1",
      interpolates ? generator.pick({"mode=linear", "mode=linear", "mode=cubic"}) : "mode=nearest",
      flag("antialias", interpolates && generator.one_in(3)),
      flag("exclude_outside", shapes.one_in(3)),
      flag("f32_coordinates", shapes.one_in(2)),
      flag("truncate", generator.one_in(2)),
      std::string("nearest_mode=") +
          shapes.pick({"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "ceil_if_shrinking"})};
}

void reduce(const Setting& setting, const Shape& shape, Generator& shapes, Request& request) {
  Generator generator(setting.seed);
  Shape axes{setting.axis};
  for (std::int64_t axis = 0; axis < setting.rank; ++axis) {
    if (axis != setting.axis && generator.one_in(3)) axes.push_back(axis);
  }
  request.params = {list("axes", axes), flag("keepdims", shapes.one_in(2))};
  if (setting.op == "reduce_log_sum") request.inputs = {random_source(setting.type, shape, ":0..1")};
  if (setting.op == "reduce_log_sum_exp" && !is_float(setting.type)) request.inputs[0] += ":0..9";
  if (setting.op == "reduce_log_sum_exp" && is_float(setting.type))
    request.inputs[0] += shapes.pick({"", ":-90..90", ":-3000..-2000"});
  // Other products soon vanish, and would agree whatever was multiplied.
  if (setting.op == "reduce_prod" && is_float(setting.type)) request.inputs[0] += ":0.99..1.01";
}

void arg_extreme(const Setting& setting, const Shape& shape, Generator& shapes, Request& request) {
  name_axis(setting, shape, shapes, request);
  request.params.push_back(flag("select_last_index", Generator(setting.seed).one_in(2)));
}

void cum_sum(const Setting& setting, const Shape& shape, Generator& shapes, Request& request) {
  Generator generator(setting.seed);
  name_axis(setting, shape, shapes, request);
  request.params.insert(request.params.end(),
                        {flag("exclusive", generator.one_in(2)), flag("reverse", generator.one_in(2))});
}

void softmax(const Setting& setting, const Shape& shape, Generator& shapes, Request& request) {
  name_axis(setting, shape, shapes, request);
  request.inputs[0] += shapes.pick({"", ":-30..30", ":-10010..-10000", ":9000..9020"});
}

void lp_normalization(const Setting& setting, const Shape& shape, Generator& shapes, Request& request) {
  name_axis(setting, shape, shapes, request);
  request.params.emplace_back(Generator(setting.seed).pick({"p=1", "p=2"}));
}

void over_trailing_axes(const Setting& setting, const Shape& shape, Generator& shapes, Request& request) {
  Generator generator(setting.seed);
  name_axis(setting, shape, shapes, request);
  const std::string affine = random_source(
      setting.type, {shape.begin() + (generator.one_in(4) ? setting.rank - 1 : setting.axis), shape.end()});
  request.inputs[0] += shapes.pick({"", "", ":100..101"});
  request.inputs.push_back(affine);
  if (setting.op == "rms_normalization") return;
  if (!generator.one_in(3)) request.inputs.push_back(affine);
  request.outputs = generator.pick({1, 1, 3});
}

void over_channels(const Setting& setting, const Shape& shape, Generator& shapes, Request& request) {
  Shape image = shape;
  const std::int64_t groups = shapes.between(1, 3);
  image.insert(image.begin(), {shapes.between(1, 2), groups * shapes.between(1, 2)});
  request.inputs = {random_source(setting.type, image)};
  if (setting.op == "lrn") {
    request.params = {fmt::format("size={}", Generator(setting.seed).between(1, 5)), "alpha=0.5", "bias=2"};
    return;
  }
  request.inputs.resize(setting.op == "batch_normalization" ? 5 : 3, random_source(setting.type, {image[1]}));
  if (setting.op == "batch_normalization") request.inputs.back() += ":0.1..3";
  if (setting.op == "group_normalization") request.params = {fmt::format("num_groups={}", groups)};
}

Theme theme(const std::string& op, Completion complete, int weight = 1, std::int64_t least_rank = 1) {
  return {
      op, weight, [=](Generator& generator) -> ShapeDrawer {
        Setting setting{op, draw_type(generator, op), generator.between(least_rank, 4), 0, generator.bits()};
        setting.axis = generator.one_in(2) ? setting.rank - 1 : generator.between(0, setting.rank - 1);
        return [setting, complete, turn = 0](Generator& shapes) mutable {
          const Shape shape = draw_around(shapes, setting.rank, setting.axis, turn++ % 3);
          Request request{.op = setting.op, .inputs = {random_source(setting.type, shape)}};
          complete(setting, shape, shapes, request);
          return request;
        };
      }};
}

}  // namespace

std::vector<Theme> axis_themes() {
  std::vector<Theme> themes{theme("transpose", transpose, 3, 2), theme("resize", resize, 3),
                            theme("cum_sum", cum_sum, 2)};
  const auto add = [&](Completion complete, std::initializer_list<const char*> ops) {
    for (const char* op : ops) themes.push_back(theme(op, complete));
  };
  add(concat, {"concat"});
  add(split, {"split"});
  add(tile, {"tile"});
  add(expand, {"expand"});
  add(reshape, {"reshape", "flatten", "squeeze", "unsqueeze"});
  add(blocks, {"depth_to_space", "space_to_depth"});
  add(gather, {"gather", "gather_elements"});
  add(reduce, {"reduce_sum", "reduce_mean", "reduce_max", "reduce_min", "reduce_prod", "reduce_l1",
               "reduce_l2", "reduce_sum_square", "reduce_log_sum", "reduce_log_sum_exp"});
  add(arg_extreme, {"arg_max", "arg_min"});
  add(softmax, {"softmax", "log_softmax"});
  add(lp_normalization, {"lp_normalization"});
  add(over_trailing_axes, {"layer_normalization", "rms_normalization"});
  add(over_channels, {"batch_normalization", "instance_normalization", "group_normalization", "lrn"});
  return themes;
}

}  // namespace tensorop
