#pragma once

#include "ops/operation.hpp"

namespace tensorop {

/// In place of an operation, the search for the first element that breaks its first precondition. A session
/// runs find_invalid only on values that the host does not have, and then refuses the job, so no plain call
/// can check that kernel's answer.
Operation as_search(const Operation& operation);

}  // namespace tensorop
