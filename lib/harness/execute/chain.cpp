#include "harness/execute/chain.hpp"

#include <algorithm>

#include "ops/graph/grouping.hpp"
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
  for (const Request& step : steps_) {
    find_operator(step.op);
    numbers_.push_back(numbers_.size() + 1);
  }
  std::optional<TensorInfo> before;
  while (opened_.size() < size()) {
    const Operation& operation = opened_.emplace_back(open(opened_.size(), before)).operation;
    if (operation.has_late_extents && !with_upper_bounds) break;
    before = operation.outputs.front();
  }
  if (request.fuse && size() > 1) fuse();
}

// Only the steps that are open. Each group is the only user of the one before, so they are a chain again.
void Chain::fuse() {
  fusion::Graph graph;
  graph.has_constants = false;
  std::vector<TensorSource> sources;
  std::vector<fusion::View> results;
  for (const OpenRequest& step : opened_) {
    fusion::Op op{std::make_shared<const Operation>(step.operation), step.operation.params};
    op.origin = static_cast<int>(graph.ops.size());
    if (!results.empty()) op.inputs.push_back(results.front());
    for (const TensorSource& source : std::span(step.sources).subspan(op.inputs.size())) {
      op.inputs.push_back(source.info.absent ? fusion::View()
                                             : graph.add_value({.info = source.info,
                                                                .name = static_cast<int>(sources.size())}));
      sources.push_back(source);
    }
    results = graph.add_op(op);
  }
  graph.add_op({.inputs = results});

  const std::vector<OpenRequest> apart = std::exchange(opened_, {});
  const fusion::Graph groups = fusion::grouped(graph);
  for (const fusion::Op& group : std::span(groups.ops).first(groups.ops.size() - 1)) {
    const std::vector<int> origins = group.merged.empty() ? std::vector{group.origin} : group.merged;
    OpenRequest step = apart[origins.front()];
    for (const int origin : origins) {
      step.members.push_back(fmt::format("{} {}", origin + 1, apart[origin].operation.name));
      if (origin != origins.front()) std::ranges::copy(apart[origin].files, std::back_inserter(step.files));
    }
    if (origins.size() > 1) {
      step.operation = *group.operation;
      step.given_params = group.params;
      step.sources.resize(opened_.empty() ? 0 : 1);
      for (const fusion::View& input : std::span(group.inputs).subspan(step.sources.size()))
        step.sources.push_back(sources[groups.values[input.value].name]);
    }
    const auto first = static_cast<std::ptrdiff_t>(opened_.size());
    steps_.erase(steps_.begin() + first, steps_.begin() + first + std::ssize(origins) - 1);
    numbers_.erase(numbers_.begin() + first + 1, numbers_.begin() + first + std::ssize(origins));
    opened_.push_back(std::move(step));
  }
}

std::string Chain::name_of(const ChainStep& step) const {
  const std::string& op = step.request.operation.name;
  const auto main = std::ranges::find_if(
      step.request.members, [&](const std::string& member) { return member.ends_with(' ' + op); });
  return main != step.request.members.end() ? *main : fmt::format("{} {}", numbers_[step.index], op);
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
  return size() > 1 ? fmt::format("step {}: ", numbers_[index]) : "";
}

OpenRequest Chain::open(std::size_t index, const std::optional<TensorInfo>& before) const try {
  if (!before) return open_request(steps_[index]);
  return open_request(steps_[index],
                      TensorSource{.name = fmt::format("step {}", numbers_[index] - 1), .info = *before});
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
