#include "ops/composer.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "ops/common.hpp"
#include "ops/registry.hpp"

namespace tensorop {
namespace {

template <typename Part>
std::vector<Part> each_of(const std::vector<Lowered>& values, Part Lowered::*part) {
  std::vector<Part> parts;
  for (const Lowered& value : values) parts.push_back(value.*part);
  return parts;
}

template <typename Rename>
void rename_values(std::span<Step> steps, const Rename& rename) {
  for (Step& step : steps) {
    for (ValueId& id : step.reads) id = rename(id);
    for (ValueId& id : step.writes) id = rename(id);
  }
}

}  // namespace

Lowered Composer::temporary(const TensorInfo& info) {
  check_shape(info, "a value on the way");
  return {lowering_.add_temporary(info), info};
}

void Composer::step(Problem problem, const std::vector<Lowered>& reads, const std::vector<Lowered>& writes) {
  lowering_.steps.push_back(
      {std::move(problem), each_of(reads, &Lowered::id), each_of(writes, &Lowered::id)});
}

Lowered Composer::solve(Problem problem, const std::vector<Lowered>& reads, const TensorInfo& result) {
  Lowered written = temporary(result);
  step(std::move(problem), reads, {written});
  return written;
}

// A copy has a source, of which a fill reads nothing.
Lowered Composer::filled(const TensorInfo& info, Bits element) {
  return solve(constant_copy(info, element), {input(0)}, info);
}

Lowered Composer::call(std::string_view op, const std::vector<Lowered>& inputs, std::string_view params) {
  return call(configure(find_operator(op), Json::parse(params), each_of(inputs, &Lowered::info)), inputs);
}

Lowered Composer::call(const Operation& inner, const std::vector<Lowered>& inputs) {
  return call_all(inner, inner.lower(), inputs).front();
}

std::vector<Lowered> Composer::call_all(const Operation& inner, Lowering part,
                                        const std::vector<Lowered>& inputs) {
  std::vector<Lowered> outputs;
  std::vector<Lowered> temporaries;
  for (const TensorInfo& info : inner.outputs) outputs.push_back(temporary(info));
  for (const TensorInfo& info : part.temporaries) temporaries.push_back(temporary(info));
  rename_values(part.steps, [&](ValueId id) {
    if (id.kind == ValueId::Kind::input) return inputs[id.index].id;
    return (id.kind == ValueId::Kind::output ? outputs : temporaries)[id.index].id;
  });
  std::ranges::move(part.steps, std::back_inserter(lowering_.steps));
  for (const Preset& preset : part.presets)
    presets_[outputs[preset.output].id] = {0, inputs[preset.input].id.index, preset.may_share};
  return outputs;
}

Lowered Composer::map(std::string_view formula, const std::vector<Lowered>& inputs, DType result,
                      const std::vector<Constant>& constants) {
  const std::vector<TensorInfo> infos = each_of(inputs, &Lowered::info);
  const TensorInfo output{result, broadcast_shape(infos)};
  return solve(map_problem(formula, infos, output, constants), inputs, output);
}

Lowered Composer::cast(const Lowered& value, DType type) {
  return value.info.dtype == type ? value : map("cast", {value}, type);
}

Lowered Composer::strided(const Lowered& value, const Shape& extents, const Shape& strides,
                          std::int64_t offset) {
  const Shape dense = dense_strides(extents);
  bool unchanged = product(extents) == value.info.elements();
  for (std::size_t axis = 0; axis < extents.size(); ++axis)
    unchanged = unchanged && (extents[axis] == 1 || strides[axis] == dense[axis]);
  if (unchanged) return value.reshaped(extents);
  CopyProblem copy = strided_copy(value.info, extents, strides);
  copy.source_offset = offset;
  return solve(copy, {value}, {value.info.dtype, extents});
}

Lowered Composer::over_batch(const Lowered& value, const Shape& batch) {
  Shape shape = value.info.shape;
  if (product(std::span(shape).first(batch.size())) == 1) return value;
  Shape strides = dense_strides(shape);
  for (std::size_t axis = 0; axis < batch.size(); ++axis) {
    if (std::exchange(shape[axis], batch[axis]) == 1) strides[axis] = 0;
  }
  return strided(value, shape, strides);
}

Lowered Composer::transposed(const Lowered& value, const Shape& perm) {
  const Shape dense = dense_strides(value.info.shape);
  Shape extents;
  Shape strides;
  for (const std::int64_t axis : perm) {
    extents.push_back(value.info.shape[axis]);
    strides.push_back(dense[axis]);
  }
  return strided(value, extents, strides);
}

Lowered Composer::give(int output, const Lowered& value) {
  Lowered given{ValueId::output(output), value.info};
  if (value.id.kind != ValueId::Kind::temporary) {
    step(strided_copy(value.info, {value.info.elements()}, {1}), {value}, {given});
    return value;
  }
  rename_values(lowering_.steps, [&](ValueId id) { return id == value.id ? given.id : id; });
  if (const auto preset = presets_.extract(value.id))
    lowering_.presets.emplace_back(preset.mapped()).output = output;
  lowering_.temporaries[value.id.index].shape = {0};
  return given;
}

void Composer::finish() {
  operation_.lower = [lowering = std::move(lowering_)] { return lowering; };
}

}  // namespace tensorop
