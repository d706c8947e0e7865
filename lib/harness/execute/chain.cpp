#include "harness/execute/chain.hpp"

#include "ops/registry.hpp"
#include "runtime/preconditions.hpp"
#include "runtime/schedule.hpp"

namespace tensorop {

std::vector<Value> ChainStep::load() const {
  if (!before) return values_of(load_inputs(request));
  std::vector<Value> inputs{*before};
  for (const TensorSource& source : std::span(request.sources).subspan(1)) inputs.emplace_back(source.load());
  require_valid_values(request.operation, inputs);
  return inputs;
}

Job ChainStep::job(std::vector<Value> inputs, CheckOptions options) const {
  Job made(request.operation, std::move(inputs), std::move(options));
  made.follows_others = index > 0;
  made.second_draw = request.second_draw;
  return made;
}

Chain::Chain(const Request& request, bool with_upper_bounds) : steps_(steps_of(request)) {
  if (size() > 1 && !request.kernel.file.empty())
    throw bad_input("a kernel of your own takes one operator, and no chain");
  for (const Request& step : steps_) find_operator(step.op);
  std::optional<TensorInfo> before;
  while (opened_.size() < size()) {
    const Operation& operation = opened_.emplace_back(open(opened_.size(), before)).operation;
    if (operation.has_late_extents && !with_upper_bounds) break;
    before = operation.outputs.front();
  }
}

DeviceChoice::Demand Chain::demand() const {
  return [this](const DeviceInfo& device) {
    for (const OpenRequest& step : opened_) planned_kernels(device, step.operation);
  };
}

std::vector<TensorSource> Chain::open_goldens(std::span<const std::string> texts,
                                              const Operation& last) const {
  std::vector<TensorSource> goldens;
  for (const std::string& text : texts)
    goldens.push_back(open_golden(text, steps_.back(), last, goldens.size()));
  return goldens;
}

std::string Chain::prefix(std::size_t index) const {
  return size() > 1 ? fmt::format("step {}: ", index + 1) : "";
}

OpenRequest Chain::open(std::size_t index, const std::optional<TensorInfo>& before) const try {
  if (!before) return open_request(steps_[index]);
  return open_request(steps_[index], TensorSource{.name = fmt::format("step {}", index), .info = *before});
} catch (const Error& error) {
  throw Error(error.code(), prefix(index) + error.what());
}

void Chain::walk(const std::function<std::vector<Value>(const ChainStep&)>& compute) const {
  std::optional<Value> before;
  for (std::size_t index = 0; index < size(); ++index) {
    const OpenRequest request = index < opened_.size() ? opened_[index] : open(index, before.value().info());
    try {
      const std::vector<Value> outputs =
          compute({request, index, index + 1 == size(), std::exchange(before, std::nullopt)});
      if (!outputs.empty()) before = outputs.front();
    } catch (const Error& error) {
      throw Error(error.code(), prefix(index) + error.what());
    }
  }
}

}  // namespace tensorop
