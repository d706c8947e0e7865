#pragma once

#include "io/files/store.hpp"

namespace tensorop {

/// Whether elements that are stored so may lie differently in C order.
bool needs_reordering(const TensorInfo& info, bool fortran);

/// `stored` itself, unless it needs reordering.
Tensor in_c_order(const Tensor& stored, bool fortran);

/// For a tensor that needs reordering, and is too large to hold.
void copy_in_c_order(const TensorInfo& info, const Store& from, Store& to);

}  // namespace tensorop
