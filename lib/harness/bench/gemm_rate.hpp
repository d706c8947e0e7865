#pragma once

#include "runtime/session.hpp"

namespace tensorop {

/// Operations a second in the device's quickest verified product of two square matrices of a float type.
/// Throws where it has none.
double measure_gemm_rate(Session& session, DType type);

}  // namespace tensorop
