#include "model/form.hpp"

#include "model/node_calls.hpp"
#include "ops/param_values.hpp"

namespace tensorop {

const TensorInfo& Form::info(std::size_t place) const {
  if (!has_input(place)) throw bad_input("input {} is missing", place + 1);
  return inputs[place].value.info();
}

void Form::view_as(std::size_t place, const Shape& shape) {
  inputs[place].value = inputs[place].value.reshaped(shape);
}

Shape Form::integers(const char* name) const {
  Shape list;
  for (const Json& entry : attribute(name)) {
    if (!as_integer(entry)) throw wrong_param(name, attribute(name), "a list of integers");
    list.push_back(*as_integer(entry));
  }
  return list;
}

std::int64_t Form::take_integer(const char* name, std::int64_t otherwise) {
  const Json value = params.value(name, Json(otherwise));
  params.erase(name);
  if (!as_integer(value)) throw wrong_param(name, value, "an integer");
  return *as_integer(value);
}

void Form::default_to(const char* name, const Json& value) {
  if (!params.contains(name)) params[name] = value;
}

std::optional<Shape> Form::input_integers(std::size_t place) const {
  if (!has_input(place) || !has_data(inputs[place].value) || info(place).elements() > max_rank)
    return std::nullopt;
  return integers_in(inputs[place], fmt::format("input {}", place + 1), info(place).elements());
}

std::vector<const Rewrite*> rewrites_for(const Node& node) {
  const std::string type = node.full_type();
  std::vector<const Rewrite*> found;
  for (const std::vector<Rewrite>* list : {&old_forms(), &runtime_forms()}) {
    for (const Rewrite& rewrite : *list) {
      if (node.operator_set < rewrite.before && std::ranges::count(rewrite.op_types, type) > 0)
        found.push_back(&rewrite);
    }
  }
  return found;
}

}  // namespace tensorop
