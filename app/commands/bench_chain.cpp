#include "commands/bench_arguments.hpp"
#include "harness/execute/chain.hpp"
#include "runtime/session.hpp"

namespace tensorop {

std::vector<BenchCase> chain_cases(const BenchArguments& arguments, Devices& devices) {
  std::vector<Request> steps = arguments.earlier;
  steps.push_back(arguments.request);
  for (Request& step : steps) step.seed = arguments.seed.value_or(0);
  std::vector<OpenRequest> opened = open_steps(steps, false);
  const std::string name = arguments.device.names().front();
  Sessions sessions;
  std::vector<BenchCase> cases;
  Tensor carried;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (index == opened.size()) opened.push_back(open_step(steps, index, carried.info()));
    OpenRequest& request = opened[index];
    if (index > 0) request.sources.front().load = [carried] { return carried; };
    const std::string label = fmt::format("{} {}", index + 1, request.operation.name);
    cases.push_back({.name = label, .tolerance = arguments.tolerance, .request = request, .nodes = {label}});
    if (index + 1 == steps.size()) break;
    const Target target =
        devices.choose(name == "all" ? "auto" : name, request.operation, ReferenceFallback::allowed);
    carried = sessions.on(target)
                  .apply(request.operation, values_of(load_inputs(request)))
                  .front()
                  .reader()
                  .read_all();
  }
  return cases;
}

}  // namespace tensorop
