#pragma once

// Float tensors in other types. Those of a reader or a source are converted as they are read.

#include "io/source.hpp"

namespace tensorop {

/// A float tensor in another float type.
Tensor converted(const Tensor& tensor, DType type);
TensorReader converted(const TensorReader& reader, DType type);
TensorSource converted(TensorSource source, DType type);

/// The greatest finite number of a float type of 16 bits or more.
double largest_of(DType type);

/// In its own type, with each finite element that `range` cannot hold moved to the nearest that it can.
TensorReader clamped(const TensorReader& reader, DType range);
TensorSource clamped(TensorSource source, DType range);

/// Whether both are float types that operators compute in, and `type` has fewer digits.
bool is_coarser(DType type, DType other);

}  // namespace tensorop
