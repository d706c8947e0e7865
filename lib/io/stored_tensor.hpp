#pragma once

// What the formats that keep bare elements after a header have in common.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "io/input_file.hpp"
#include "io/source.hpp"

namespace tensorop {

/// Deflate expands its input at most this many times, which bounds what a header may claim.
inline constexpr std::int64_t max_deflate_ratio = 1032;

/// Turns elements as they lay on disk into a little-endian tensor in C order, whose bools are 0 or 1.
Tensor to_native(Tensor stored, DiskOrder order);

/// Refuses a tensor whose data needs more bytes than are `present`.
void require_data(const std::string& name, const TensorInfo& info, std::int64_t present);

/// Loads elements that start at `offset`, after require_data has accepted them.
std::function<Tensor()> stored_loader(std::shared_ptr<const InputFile> file, std::int64_t offset,
                                      const TensorInfo& info, DiskOrder order);

}  // namespace tensorop
