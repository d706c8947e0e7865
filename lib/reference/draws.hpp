#pragma once

// The random operators. Each is defined down to its roundings, as docs/operators.md says, so that every back
// end gives the same bits. `key` is that of a stream of rand:.

#include <cstdint>

#include "tensor/tensor.hpp"

namespace tensorop::reference {

Tensor random_uniform(DType type, std::uint64_t key, double low, double high, Range range);
Tensor random_normal(DType type, std::uint64_t key, double mean, double scale, Range range);
Tensor bernoulli(const Tensor& chances, DType type, std::uint64_t key, Range range);
Tensor multinomial(const Tensor& logits, std::int64_t samples, DType type, std::uint64_t key, Range range);

}  // namespace tensorop::reference
