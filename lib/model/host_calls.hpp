#pragma once

#include "model/call.hpp"
#include "runtime/session.hpp"

namespace tensorop {

/// The reference's outputs. Of a view or a shape, the input is not downloaded.
std::vector<Value> compute_on_host(Session& host, const Call& call);

}  // namespace tensorop
