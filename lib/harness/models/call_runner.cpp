#include "harness/models/call_runner.hpp"

namespace tensorop {

Job job_of(const Call& call, const StatedTolerance& tolerance) {
  Job job(call.operation, call.inputs, {tolerance});
  job.follows_others = !call.reads_only_shapes;
  job.keeps_uploads = true;
  return job;
}

CallOutcome CallRunner::run(const Call& call, const PrepareOptions& options) {
  if (call.on_host) return {{compute_on_host(host_, call)}, Place::host};
  try {
    return {execute(device_, job_of(call), kernels_, options)};
  } catch (const Error& error) {
    if (error.code() != ExitCode::unsupported || !(call.constant || may_stand_in_)) throw;
    // What only makes a constant is bookkeeping at any size.
    return {{compute_on_host(host_, call)}, call.constant ? Place::host : Place::stand_in, error.what()};
  }
}

}  // namespace tensorop
