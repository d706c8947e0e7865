#include "model/host_calls.hpp"

namespace tensorop {

std::vector<Value> compute_on_host(Session& host, const Call& call) {
  if (!call.reads_only_shapes) return host.apply(call.operation, call.inputs);
  return host.apply(call.operation, {Tensor(call.operation.inputs.front(), nullptr)});
}

Computed Placement::compute(const Call& call, const PrepareOptions& options) {
  if (call.on_host) return {compute_on_host(host_, call), Place::host};
  try {
    Executable executable = device_.prepare(call.operation, call.inputs, options);
    const double seconds = executable.run().seconds;
    return {executable.outputs(), Place::device, executable.kernels(), seconds};
  } catch (const Error& error) {
    if (error.code() != ExitCode::unsupported || !(call.constant || may_stand_in_)) throw;
    // What only makes a constant is bookkeeping at any size.
    return {compute_on_host(host_, call), call.constant ? Place::host : Place::stand_in, {}, 0, error.what()};
  }
}

}  // namespace tensorop
