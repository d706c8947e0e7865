#include "model/host_calls.hpp"

namespace tensorop {

std::vector<Value> compute_on_host(Session& host, const Call& call) {
  if (!call.reads_only_shapes) return host.apply(call.operation, call.inputs);
  return host.apply(call.operation, {Tensor(call.operation.inputs.front(), nullptr)});
}

}  // namespace tensorop
