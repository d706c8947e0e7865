#include <fmt/format.h>

#include "testing/properties/draw_parts.hpp"
#include "testing/properties/draws.hpp"

namespace tensorop {
namespace {

ShapeDrawer running_products(Generator& generator) {
  const std::vector<std::string> params{"axis=1", fmt::format("exclusive={}", generator.between(0, 1)),
                                        fmt::format("reverse={}", generator.between(0, 1))};
  return [=, type = draw_type(generator, "cum_prod"), turn = 0](Generator& shapes) mutable {
    const Shape shape = draw_around(shapes, shapes.between(2, 3), 1, turn++ % 3);
    return Request{"cum_prod", params, {random_source(type, shape, is_float(type) ? ":0.98..1.02" : "")}};
  };
}

ShapeDrawer determinant_calls(Generator& generator) {
  return [type = draw_type(generator, "det")](Generator& shapes) {
    const std::int64_t size = shapes.between(0, shapes.pick({4, 24}));
    return Request{"det", {}, {random_source(type, {shapes.between(1, size > 4 ? 3 : 300), size, size})}};
  };
}

ShapeDrawer mean_variance_calls(Generator& generator) {
  return [type = draw_type(generator, "mean_variance_normalization")](Generator& shapes) {
    const Shape shape{shapes.between(1, 3), shapes.between(1, 5), shapes.between(1, 30), draw_width(shapes)};
    return Request{"mean_variance_normalization",
                   {shapes.pick({"axes=0,2,3", "axes=2,3", "axes=1", "axes=-1,0"})},
                   {random_source(type, shape, shapes.pick({"", ":99..101", ":-1e-7..1e-7"}))}};
  };
}

ShapeDrawer class_loss_calls(const std::string& op, Generator& generator) {
  const DType type = draw_type(generator, op);
  const DType index_type = generator.pick({DType::i32, DType::i64});
  const std::string reduction = generator.pick({"reduction=none", "reduction=sum", "reduction=mean"});
  const bool weighted = generator.one_in(2);
  return [=](Generator& shapes) {
    const Shape targets{shapes.between(1, 40), shapes.pick({1, 7, 130})};
    const std::int64_t classes = shapes.between(1, 50);
    const std::int64_t ignored = shapes.between(-1, 1);
    Request request{op,
                    {reduction, fmt::format("ignore_index={}", ignored)},
                    {random_source(type, {targets[0], classes, targets[1]}, ":-5..5"),
                     random_source(index_type, targets,
                                   fmt::format(":{}..{}", std::min<std::int64_t>(ignored, 0), classes - 1))}};
    if (weighted) request.inputs.push_back(random_source(type, {classes}, ":0.1..2"));
    if (op.starts_with("softmax")) request.outputs = 2;
    return request;
  };
}

}  // namespace

std::vector<Theme> statistics_themes() {
  return {{"running products", 1, running_products},
          {"determinants", 1, determinant_calls},
          {"mean and variance", 1, mean_variance_calls},
          {"likelihood losses", 1, std::bind_front(class_loss_calls, "negative_log_likelihood_loss")},
          {"entropy losses", 1, std::bind_front(class_loss_calls, "softmax_cross_entropy_loss")}};
}

}  // namespace tensorop
