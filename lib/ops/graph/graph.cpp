#include "ops/graph/graph.hpp"

#include <algorithm>

#include "ops/registry.hpp"

namespace tensorop::fusion {

std::optional<View> try_view(const View& view, const StridedView& places, Shape shape) {
  const std::optional<StridedView> composed = view.places.then(places);
  if (!composed) return std::nullopt;
  return View{view.value, *composed, {view.info.dtype, std::move(shape)}, view.origin};
}

View Graph::add_value(GraphValue value) {
  values.push_back(std::move(value));
  return whole(static_cast<int>(values.size()) - 1);
}

View Graph::add_constant(const Tensor& tensor) {
  return add_value({.info = tensor.info(), .constant = true, .data = [tensor] { return tensor; }});
}

View Graph::filled(const TensorInfo& info, double number) {
  Tensor one({info.dtype, {}});
  one.set_bits(0, is_float(info.dtype) ? float_bits(info.dtype, number) : static_cast<Bits>(number));
  return broadcast(add_constant(one), info.shape);
}

std::vector<View> Graph::add_op(Op op, std::span<const GraphValue> outputs) {
  std::vector<GraphValue> made(outputs.begin(), outputs.end());
  const bool constant =
      has_constants && std::ranges::all_of(op.inputs, [&](const View& input) { return is_constant(input); });
  if (op.operation) {
    for (const TensorInfo& info : op.operation->outputs) made.push_back({info, constant});
  }
  std::vector<View> views;
  op.outputs.clear();
  for (GraphValue& value : made) {
    value.maker = static_cast<int>(ops.size());
    op.outputs.push_back(views.emplace_back(add_value(std::move(value))).value);
  }
  ops.push_back(std::move(op));
  return views;
}

View Graph::call(std::string_view op, std::vector<View> inputs, const Json& params) {
  return call_all(op, std::move(inputs), params).front();
}

std::vector<View> Graph::call_all(std::string_view op, std::vector<View> inputs, const Json& params,
                                  int outputs) {
  std::vector<TensorInfo> infos;
  std::ranges::transform(inputs, std::back_inserter(infos), &View::info);
  const auto operation =
      std::make_shared<const Operation>(configure(find_operator(op), params, infos, outputs));
  inputs.resize(operation->inputs.size());
  return add_op({operation, std::make_shared<const Json>(params), std::move(inputs), {}, origin});
}

View Graph::cast(const View& view, DType type) {
  return view.info.dtype == type ? view : call("cast", {view}, {{"to", name_of(type)}});
}

View Graph::whole(int value) const {
  return {value, StridedView::dense(values[value].info.elements()), values[value].info};
}

bool Graph::is_whole(const View& view) const {
  return view.value == none || view.places.is_whole(values[view.value].info.elements());
}

const Op* Graph::maker(const View& view) const {
  const int op = view.value == none ? none : values[view.value].maker;
  return op != none && ops[op].operation ? &ops[op] : nullptr;
}

std::optional<Tensor> Graph::data_of(const View& view) const {
  constexpr std::int64_t most_elements = 1 << 22;
  if (view.value == none || !values[view.value].data ||
      std::max(values[view.value].info.elements(), view.info.elements()) > most_elements)
    return std::nullopt;
  return view.places.gathered(values[view.value].data(), view.shape());
}

std::optional<double> Graph::number_in(const View& view) const {
  if (view.info.elements() == 0 || std::ranges::any_of(view.places.axes, &StridedView::Axis::stride))
    return std::nullopt;
  const std::optional<Tensor> one = data_of({view.value, {view.places.offset}, {view.info.dtype, {}}});
  return one ? std::optional(one->value(0)) : std::nullopt;
}

View Graph::viewed(const View& view, const StridedView& places, Shape shape) {
  if (product(shape) == 0) return add_constant(Tensor({view.info.dtype, std::move(shape)}));
  const std::optional<View> direct = try_view(view, places, shape);
  return direct ? *direct : try_view(copied(view), places, std::move(shape)).value();
}

View Graph::transposed(const View& view, const Shape& perm) {
  Shape shape;
  for (const std::int64_t axis : perm) shape.push_back(view.shape()[axis]);
  return viewed(view, StridedView::transposed(view.shape(), perm), shape);
}

View Graph::sliced(const View& view, std::size_t axis, std::int64_t first, std::int64_t count,
                   std::int64_t step) {
  Shape shape = view.shape();
  Shape strides = dense_strides(shape);
  shape[axis] = count;
  const std::int64_t offset = first * std::exchange(strides[axis], step * strides[axis]);
  return viewed(view, StridedView::of(shape, strides, offset), shape);
}

View Graph::broadcast(const View& view, const Shape& shape) {
  return viewed(view, StridedView::broadcast(view.shape(), shape), shape);
}

View Graph::copied(const View& view) {
  const View copy = call("copy", {view});
  if (view.origin != none) ops.back().origin = view.origin;
  return copy;
}

void Graph::keep_checks_from(std::size_t first_op) {
  for (Op& op : std::span(ops).subspan(first_op)) {
    op.checks_values =
        op.operation && !std::ranges::all_of(op.operation->preconditions, &Precondition::only_on_devices);
  }
}

std::vector<bool> Graph::needed_ops() const {
  std::vector<bool> needed(ops.size());
  for (std::size_t i = ops.size(); i-- > 0;) {
    if (!needed[i] && ops[i].operation && !ops[i].checks_values) continue;
    needed[i] = true;
    for (const View& input : ops[i].inputs) {
      if (input.value != none && values[input.value].maker != none) needed[values[input.value].maker] = true;
    }
  }
  return needed;
}

std::vector<std::vector<int>> Graph::users() const {
  const std::vector<bool> needed = needed_ops();
  std::vector<std::vector<int>> all(values.size());
  for (int i = 0; i < std::ssize(ops); ++i) {
    for (const View& input : ops[i].inputs) {
      if (needed[i] && input.value != none) all[input.value].push_back(i);
    }
  }
  return all;
}

}  // namespace tensorop::fusion
