#include <fmt/format.h>

#include <algorithm>

#include "ops/common.hpp"
#include "testing/properties/draw_parts.hpp"
#include "testing/properties/draws.hpp"

namespace tensorop {
namespace {

// One call while it is being drawn. It starts with the data as its only input.
struct Draft {
  Request request;
  DType type;
  Shape shape;
  std::int64_t axis;
  Generator fixed;  // Gives the same in each of a draw's calls: for what kernels compile in.
  Generator& varied;

  template <typename Value>
  void set(std::string_view key, const Value& value) {
    request.params.push_back(fmt::format("{}={}", key, value));
  }
  void set_list(std::string_view key, const Shape& values) { request.params.push_back(list(key, values)); }
  void add(DType own, const Shape& extents, std::string_view bounds = "") {
    request.inputs.push_back(random_source(own, extents, bounds));
  }
  void replace_data(const Shape& extents, std::string_view bounds = "") {
    shape = extents;
    request.inputs = {random_source(type, extents, bounds)};
  }
  void add_indices(const Shape& extents, std::int64_t first, std::int64_t last) {
    add(fixed.pick({DType::i32, DType::i64}), extents, fmt::format(":{}..{}", first, std::max(first, last)));
  }
  void name_axis() { set("axis", axis - (varied.one_in(2) ? std::ssize(shape) : 0)); }
  // Makes the data full of ties.
  void narrow_values() {
    if (type != DType::boolean) replace_data(shape, is_float(type) ? ":1..1.00001" : ":0..9");
  }
  Shape small_extents(std::int64_t count, std::int64_t most) {
    Shape extents(count);
    for (std::int64_t& extent : extents) extent = varied.between(1, most);
    return extents;
  }
};

Shape followed_by(Shape first, const Shape& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

void draft_as_it_is(Draft& /*draft*/) {}

void draft_made(Draft& draft) {
  const std::string& op = draft.request.op;
  const bool like = op.ends_with("_like");
  if (op == "eye_like") draft.replace_data({draft.varied.between(1, 300), draw_width(draft.varied)});
  if (op == "eye_like") draft.set("k", draft.varied.between(-9, 9));
  if (op == "constant_of_shape") draft.set("value", 1);
  if (op.starts_with("random_uniform")) draft.set("low", draft.varied.pick({0.0, -7.5, 0.999}));
  if (op.starts_with("random_normal")) draft.set("scale", draft.varied.pick({1.0, 0.02, 300.0}));
  draft.set("dtype", name_of(like ? draft.fixed.pick(float_types()) : draft.type));
  if (like) return;
  draft.request.inputs.clear();
  draft.set_list("shape", draft.shape);
}

void draft_range(Draft& draft) {
  const double delta = is_float(draft.type) ? draft.varied.pick({0.1, 1.0, 0.37}) : 3;
  const double length =
      std::min(static_cast<double>(draft.shape[draft.axis]), size_of(draft.type) > 2 ? 1e6 : 30);
  const bool down = (is_float(draft.type) || is_signed_integer(draft.type)) && draft.varied.one_in(2);
  draft.request.inputs.clear();
  draft.set("start", 7);
  draft.set("delta", down ? -delta : delta);
  draft.set("limit", 7 + length * (down ? -delta : delta));
  draft.set("dtype", name_of(draft.type));
}

void draft_passing_on(Draft& draft) {
  const std::string& op = draft.request.op;
  if (op == "dropout") draft.request.outputs = 2;
  if (op == "cast_like") draft.add(draft.fixed.pick(every_type()), {1});
  if (op == "bit_cast") draft.set("to", fmt::format("i{}", 8 * size_of(draft.type)));
  if (op == "shape") draft.set("start", draft.varied.between(-5, 2));
}

void draft_multinomial(Draft& draft) {
  draft.replace_data({draft.varied.between(1, 3), draft.shape[draft.axis]}, ":-9..9");
  draft.set("sample_size", draw_width(draft.varied));
}

void draft_top_k(Draft& draft) {
  const std::int64_t length = draft.shape[draft.axis];
  if (draft.varied.one_in(3)) draft.narrow_values();
  draft.name_axis();
  draft.set("k", std::min(length, draft.varied.pick<std::int64_t>({1, 5, 50, 1000, length / 2, length})));
  draft.set("largest", draft.varied.between(0, 1));
}

void draft_one_hot(Draft& draft) {
  const std::int64_t depth = draft.varied.between(1, product(draft.shape) > 10'000 ? 3 : 40);
  draft.replace_data(draft.shape,
                     is_float(draft.type) || is_signed_integer(draft.type) ? ":-45..45" : ":0..45");
  draft.add(draft.fixed.pick(every_type()), {2});
  draft.set("depth", depth);
  draft.set("axis", draft.varied.between(0, std::ssize(draft.shape)));
}

void draft_suppression(Draft& draft) {
  const std::int64_t batches = draft.varied.between(1, 2);
  const std::int64_t boxes = std::min<std::int64_t>(draft.shape[draft.axis], 1500);
  draft.replace_data({batches, boxes, 4}, ":0..50");
  draft.add(DType::f32, {batches, draft.varied.between(1, 3), boxes});
  draft.set("max_output_boxes_per_class", draft.varied.pick({1, 20, 9999}));
  draft.set("iou_threshold", draft.varied.pick({0.0, 0.3, 0.7}));
  draft.set("center_point_box", draft.fixed.between(0, 1));
  if (draft.fixed.one_in(2)) draft.set("score_threshold", draft.varied.pick({0.0, -0.5, 0.9}));
}

void draft_filter(Draft& draft) {
  const bool flat = draft.fixed.one_in(2);
  if (draft.request.op == "compress") {
    const std::int64_t length = flat ? product(draft.shape) : draft.shape[draft.axis];
    draft.add(DType::boolean, {draft.varied.one_in(3) ? draft.varied.between(0, length) : length});
  } else {
    // Slices are sorted once for each halving of their width.
    if (!flat)
      draft.shape = draft.axis == 0 ? Shape{draft.shape[0], 3} : Shape{2, draft.shape[draft.axis], 2};
    if (!flat) draft.axis = std::min<std::int64_t>(draft.axis, 1);
    draft.narrow_values();
    if (draft.type == DType::boolean) draft.replace_data(draft.shape);
    draft.request.outputs = static_cast<int>(draft.fixed.pick({1, 4, 4}));
    draft.set("sorted", draft.fixed.between(0, 1));
  }
  if (!flat) draft.name_axis();
}

void name_reduction(Draft& draft) {
  draft.set("reduction", draft.fixed.pick({"none", "add", "add", "mul", "max", "min"}));
}

void draft_tuples(Draft& draft) {
  const bool scatters = draft.request.op == "scatter_nd";
  const std::int64_t batch_axes = scatters ? 0 : draft.fixed.between(0, draft.axis);
  const auto indexed = draft.shape.begin() + batch_axes;
  const std::int64_t depth = draft.axis + 1 - batch_axes;
  const Shape block(indexed + depth, draft.shape.end());
  Shape tuples(draft.shape.begin(), indexed);
  const std::int64_t room = 200'000 / std::max<std::int64_t>(product(block) * product(tuples), 1);
  tuples.push_back(std::min(room, draft.varied.pick<std::int64_t>({1, 37, 3001, 70'001})));
  const std::int64_t shortest = *std::min_element(indexed, indexed + depth);
  // No index is valid on an empty axis.
  if (shortest == 0) tuples.back() = 0;
  const std::int64_t reach = draft.varied.one_in(3) ? std::min<std::int64_t>(shortest, 2) : shortest;
  draft.add_indices(followed_by(tuples, {depth}), -reach, reach - 1);
  if (!scatters) return draft.set("batch_dims", batch_axes);
  draft.add(draft.type, followed_by(tuples, block));
  name_reduction(draft);
}

void draft_scatter_elements(Draft& draft) {
  const std::int64_t extent = draft.shape[draft.axis];
  Shape updates = draft.shape;
  for (std::int64_t& own : updates) own = draft.varied.one_in(4) ? draft.varied.between(own / 2, own) : own;
  updates[draft.axis] = extent == 0 ? 0 : draft.varied.between(1, extent + 9);
  const std::int64_t reach = draft.varied.one_in(3) ? std::min<std::int64_t>(extent, 2) : extent;
  draft.add_indices(updates, -reach, reach - 1);
  draft.add(draft.type, updates);
  draft.name_axis();
  name_reduction(draft);
}

void draft_tensor_scatter(Draft& draft) {
  draft.replace_data(followed_by({draft.varied.between(1, 3)}, draft.shape));
  const std::int64_t capacity = draft.shape[++draft.axis];
  Shape update = draft.shape;
  update[draft.axis] = draft.varied.between(0, capacity);
  draft.add(draft.type, update);
  const bool circular = draft.varied.one_in(2);
  if (!draft.fixed.one_in(4))
    draft.add_indices({update[0]}, 0, circular ? 3 * capacity : capacity - update[draft.axis]);
  draft.set("mode", circular ? "circular" : "linear");
  draft.name_axis();
}

void draft_max_unpool(Draft& draft) {
  const std::int64_t rank = draft.fixed.between(1, 3);
  draft.replace_data(draft.small_extents(2 + rank, 7));
  draft.add_indices(draft.shape, 0, (product(draft.shape) << rank) - 1);
  draft.set("kernel_shape", 2);
  draft.set("strides", 2);
  Shape larger = draft.shape;
  for (std::int64_t axis = 2; axis < 2 + rank; ++axis)
    larger[axis] = 2 * larger[axis] + draft.varied.between(0, 1);
  if (draft.varied.one_in(2)) draft.set_list("output_shape", larger);
}

void draft_placing(Draft& draft) {
  const std::string& op = draft.request.op;
  draft.replace_data(followed_by({draft.varied.between(1, 3)}, draft.shape));
  if (op == "trilu") {
    draft.set("k", draft.varied.between(-20, 20));
    draft.set("upper", draft.varied.between(0, 1));
  } else if (op == "reverse_sequence") {
    const std::int64_t time = draft.fixed.between(0, 1);
    draft.add_indices({draft.shape[1 - time]}, 0, draft.shape[time]);
    draft.set("time_axis", time);
    draft.set("batch_axis", 1 - time);
  } else {
    Shape wanted = draft.shape;
    for (std::int64_t& extent : wanted)
      extent = std::max<std::int64_t>(extent + draft.varied.between(-3, 2), 1);
    draft.set_list("shape", wanted);
  }
}

// Sets the parameters of windows over an image, and returns how many there are along each axis.
Shape draft_windows(Draft& draft, const Shape& image, const Shape& kernel) {
  const Shape strides = draft.small_extents(std::ssize(image), 3);
  const Shape dilations = draft.small_extents(std::ssize(image), 2);
  Shape pads(2 * image.size());
  Shape windows;
  for (std::size_t i = 0; i < image.size(); ++i) {
    const std::int64_t span = (kernel[i] - 1) * dilations[i] + 1;
    pads[i] = draft.varied.between(0, 2);
    pads[image.size() + i] = std::max(draft.varied.between(0, 2), span - image[i]);
    windows.push_back((image[i] + pads[i] + pads[image.size() + i] - span) / strides[i] + 1);
  }
  draft.set_list("strides", strides);
  draft.set_list("dilations", dilations);
  draft.set_list("pads", pads);
  return windows;
}

void draft_col2im(Draft& draft) {
  const std::int64_t rank = draft.fixed.between(1, 3);
  const Shape image = draft.small_extents(rank, 40 / rank);
  const Shape block = draft.small_extents(rank, 4);
  draft.set_list("image_shape", image);
  draft.set_list("block_shape", block);
  draft.replace_data(
      {2, draft.varied.between(1, 3) * product(block), product(draft_windows(draft, image, block))});
}

void draft_grid_sample(Draft& draft) {
  const std::int64_t rank = draft.fixed.pick({1, 2, 2, 2, 3});
  const bool interpolates =
      is_float(draft.type) || (size_of(draft.type) <= 2 && draft.type != DType::boolean);
  draft.replace_data(followed_by(draft.small_extents(2, 3), draft.small_extents(rank, 40 / rank)));
  const Shape points = followed_by({draft.shape[0]}, draft.small_extents(rank, 60 / rank));
  draft.add(draft.fixed.pick({DType::f32, DType::f32, DType::f16, DType::bf16}), followed_by(points, {rank}),
            draft.varied.pick({":-1..1", ":-1.5..1.5", ":-20..20"}));
  draft.set("mode", interpolates ? draft.fixed.pick({"linear", "cubic", "nearest"}) : "nearest");
  draft.set("padding_mode", draft.fixed.pick({"zeros", "border", "reflection"}));
  draft.set("align_corners", draft.fixed.between(0, 1));
}

void draft_affine_grid(Draft& draft) {
  const std::int64_t rank = draft.fixed.between(2, 3);
  draft.replace_data({draft.varied.between(1, 3), rank, rank + 1});
  draft.set_list("size", followed_by({draft.shape[0], 3}, draft.small_extents(rank, 60 / rank)));
  draft.set("align_corners", draft.varied.between(0, 1));
}

void draft_regions(Draft& draft) {
  const std::int64_t regions = draft.varied.between(0, 12);
  const Shape bins = draft.small_extents(2, draft.varied.pick({2, 7}));
  const Shape image = draft.small_extents(2, 24);
  const DType edges = draft.fixed.pick({draft.type, DType::f32});
  const std::int64_t channels = draft.fixed.pick({1, 3, 16, 40});
  draft.set("spatial_scale", draft.varied.pick({1.0, 0.25, 2.7}));
  if (draft.request.op == "max_roi_pool") {
    // An image's number is drawn as the coordinates are.
    draft.replace_data(followed_by({13, channels}, image));
    draft.add(edges, {regions, 5}, ":0..12");
    return draft.set_list("pooled_shape", bins);
  }
  draft.replace_data(followed_by({2, channels}, image));
  draft.add(edges, {regions, 4}, draft.varied.pick({":0..24", ":-9..33", ":-99..99"}));
  draft.add_indices({regions}, 0, 1);
  draft.set("output_height", bins[0]);
  draft.set("output_width", bins[1]);
  draft.set("sampling_ratio", draft.varied.pick({0, 0, 1, 2, 3}));
  draft.set("mode", draft.fixed.pick({"avg", "avg", "max"}));
  draft.set("coordinate_transformation_mode", draft.varied.pick({"half_pixel", "output_half_pixel"}));
}

void draft_deform_conv(Draft& draft) {
  const std::int64_t rank = draft.fixed.pick({1, 2, 2, 3});
  const std::int64_t groups = draft.varied.between(1, 3);
  const std::int64_t offset_groups = draft.varied.between(1, 2);
  const std::int64_t depth = offset_groups * draft.varied.between(1, 3);
  const std::int64_t filters = groups * draft.varied.between(1, 4);
  const Shape image = draft.small_extents(rank, 24 / rank);
  const Shape kernel = draft.small_extents(rank, 3);
  const Shape windows = draft_windows(draft, image, kernel);
  draft.replace_data(followed_by({2, groups * depth}, image));
  draft.add(draft.type, followed_by({filters, depth}, kernel));
  draft.add(draft.type, followed_by({2, offset_groups * product(kernel) * rank}, windows), ":-3..3");
  draft.add(draft.type, {filters});
  if (draft.fixed.one_in(2)) draft.request.inputs.back() = "none";
  if (draft.fixed.one_in(2))
    draft.add(draft.type, followed_by({2, offset_groups * product(kernel)}, windows));
  draft.set("group", groups);
  draft.set("offset_group", offset_groups);
}

Theme drafted_theme(const std::string& op, void (*complete)(Draft&)) {
  return {op, 1, [=](Generator& generator) -> ShapeDrawer {
            const DType type = draw_type(generator, op);
            const std::int64_t rank = generator.between(1, 3);
            const std::int64_t axis = generator.between(0, rank - 1);
            return [=, seed = generator.bits(), turn = 0](Generator& shapes) mutable {
              Draft draft{{.op = op}, type, {}, axis, Generator(seed), shapes};
              draft.replace_data(draw_around(shapes, rank, axis, turn++ % 3));
              complete(draft);
              return draft.request;
            };
          }};
}

}  // namespace

std::vector<Theme> selection_themes() {
  std::vector<Theme> themes;
  const auto add = [&](void (*complete)(Draft&), std::initializer_list<const char*> ops) {
    for (const char* op : ops) themes.push_back(drafted_theme(op, complete));
  };
  add(draft_top_k, {"top_k"});
  add(draft_tuples, {"scatter_nd", "gather_nd"});
  add(draft_scatter_elements, {"scatter_elements"});
  add(draft_grid_sample, {"grid_sample"});
  add(draft_regions, {"roi_align", "max_roi_pool"});
  add(draft_deform_conv, {"deform_conv"});
  add(draft_affine_grid, {"affine_grid"});
  add(draft_suppression, {"non_max_suppression"});
  add(draft_filter, {"compress", "unique"});
  add([](Draft& draft) { draft.name_axis(); }, {"hardmax"});
  add(draft_one_hot, {"one_hot"});
  add(draft_tensor_scatter, {"tensor_scatter"});
  add(draft_max_unpool, {"max_unpool"});
  add(draft_placing, {"trilu", "reverse_sequence", "center_crop_pad"});
  add(draft_col2im, {"col2im"});
  add(draft_as_it_is, {"non_zero", "size", "identity", "bernoulli"});
  add(draft_made, {"constant_of_shape", "eye_like", "random_uniform", "random_uniform_like", "random_normal",
                   "random_normal_like"});
  add(draft_range, {"range"});
  add(draft_passing_on, {"shape", "dropout", "cast_like", "bit_cast"});
  add(draft_multinomial, {"multinomial"});
  return themes;
}

}  // namespace tensorop
