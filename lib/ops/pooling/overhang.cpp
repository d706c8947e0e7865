#include "ops/pooling/overhang.hpp"

#include <nlohmann/json.hpp>

#include "families/window/problem.hpp"

namespace tensorop {

Json with_overhang_as_padding(const Operation& pool) {
  Json params = *pool.params;
  if (pool.outputs[0].elements() == 0) return params;
  const Problem lowered = pool.lower().steps.front().problem;
  const std::vector<WindowAxis>& axes = lowered.as<WindowProblem>()->axes;
  Shape pads;
  for (const WindowAxis& axis : axes) pads.push_back(axis.pad_before);
  for (const WindowAxis& axis : axes)
    pads.push_back(std::max<std::int64_t>(reach(axis, axis.output) - axis.pad_before - axis.input, 0));
  params.update({{"pads", pads}, {"auto_pad", "NOTSET"}, {"ceil_mode", 0}});
  return params;
}

}  // namespace tensorop
