#include "families/own/problem.hpp"
#include "plan/plan.hpp"

namespace tensorop {

std::vector<Choice> choices(const OwnKernelProblem& problem, const Features& features) {
  const OwnKernel& kernel = *problem.kernel;
  if (features.api != kernel.api) throw unsupported("{} is for {}", kernel.name(), name_of(kernel.api));
  return {Choice(kernel.name())};
}

void emit(const OwnKernelProblem& problem, const Choice& choice, Destination& to) {
  using Kind = OwnArgument::Kind;
  Launch launch{.kernel = {.name = choice.kernel, .own = problem.kernel}, .groups = 1};
  for (const OwnArgument& argument : problem.kernel->arguments) {
    if (argument.kind == Kind::input) launch.buffers.push_back(ValueId::input(argument.index));
    if (argument.kind == Kind::output) launch.buffers.push_back(ValueId::output(argument.index));
    if (argument.kind != Kind::tensor && argument.kind != Kind::scratch) continue;
    const std::span<const std::byte> contents = argument.contents.bytes();
    launch.buffers.push_back(
        to.plan.add_temporary({argument.info.bytes(), {contents.begin(), contents.end()}}));
  }
  to.plan.launches.push_back(std::move(launch));
}

}  // namespace tensorop
