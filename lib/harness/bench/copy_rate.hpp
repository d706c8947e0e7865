#pragma once

#include "runtime/session.hpp"

namespace tensorop {

/// Bytes read plus bytes written in a second by the device's quickest verified copy of a tensor far larger
/// than its caches. Throws where it has none.
double measure_copy_rate(Session& session);

}  // namespace tensorop
