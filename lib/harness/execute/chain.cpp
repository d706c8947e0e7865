#include "harness/execute/chain.hpp"

namespace tensorop {

TensorSource result_of_step(std::size_t index, const TensorInfo& info) {
  return {.name = fmt::format("step {}", index + 1), .info = info};
}

OpenRequest open_step(std::span<const Request> steps, std::size_t index,
                      const std::optional<TensorInfo>& before) try {
  return open_request(steps[index],
                      before ? std::optional(result_of_step(index - 1, *before)) : std::nullopt);
} catch (const Error& error) {
  throw naming_step(error, index);
}

std::vector<OpenRequest> open_steps(std::span<const Request> steps, bool with_upper_bounds) {
  std::vector<OpenRequest> opened;
  std::optional<TensorInfo> before;
  while (opened.size() < steps.size()) {
    const Operation& operation = opened.emplace_back(open_step(steps, opened.size(), before)).operation;
    if (operation.has_late_extents && !with_upper_bounds) break;
    before = operation.outputs.front();
  }
  return opened;
}

Error naming_step(const Error& error, std::size_t index) {
  return {error.code(), fmt::format("step {}: {}", index + 1, error.what())};
}

}  // namespace tensorop
