#include "harness/execute/execution.hpp"

namespace tensorop {
namespace {

Executable prepared(Session& session, const Job& job, const KernelSelection& kernels,
                    PrepareOptions options) {
  options.candidate = kernels.candidate_for(session.device(), job.operation());
  options.forced = kernels.forces(job.operation());
  std::vector<Value> inputs = job.inputs();
  for (Value& input : inputs) {
    // A value of its own, whose buffer goes with the executable.
    if (!job.keeps_uploads && !input.on_device()) input = Value(input.reader());
  }
  return session.prepare(job.operation(), std::move(inputs), std::move(options));
}

}  // namespace

Execution::Execution(Session& session, const Job& job, const KernelSelection& kernels, PrepareOptions options)
    : executable_(prepared(session, job, kernels, std::move(options))),
      asked_by_(kernels.forces(job.operation()) ? Chosen::by_user : Chosen::from_store) {}

Outcome Execution::outcome() const {
  return {.outputs = executable_.outputs(),
          .time = time_,
          .kernels = executable_.kernels(),
          .candidate = executable_.candidate(),
          .chosen = executable_.has_wanted_candidate() ? asked_by_ : Chosen::by_default,
          .shards = executable_.shards(),
          .write_faults = executable_.write_faults(),
          .loops_were_ended = executable_.loops_are_ended(),
          .plan = executable_.compiled() != nullptr
                      ? std::make_shared<const CompiledPlan>(*executable_.compiled())
                      : nullptr};
}

void Execution::retune(const std::string& candidate) {
  asked_by_ = Chosen::by_search;
  executable_.retune(candidate);
}

Outcome execute(Session& session, const Job& job, const KernelSelection& kernels, PrepareOptions options) {
  Execution execution(session, job, kernels, std::move(options));
  execution.run();
  return execution.outcome();
}

}  // namespace tensorop
