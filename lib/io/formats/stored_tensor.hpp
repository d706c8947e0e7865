#pragma once

// What the formats that keep bare elements after a header have in common.

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "io/files/input_file.hpp"
#include "io/source.hpp"

namespace tensorop {

/// Deflate expands its input at most this many times, which bounds what a header may claim.
inline constexpr std::int64_t max_deflate_ratio = 1032;

/// Makes elements as they lay on disk little-endian, bools 0 or 1, and spare bits 0.
void make_native(DType type, bool big_endian, std::span<std::byte> bytes);

/// Turns elements as they lay on disk into a little-endian tensor in C order, whose bools are 0 or 1.
Tensor to_native(Tensor stored, DiskOrder order);

/// Refuses a tensor whose data needs more bytes than are `present`.
void require_data(const std::string& name, const TensorInfo& info, std::int64_t present);

/// Lets a source read elements that start at `offset`, after require_data has accepted them.
TensorSource with_data(TensorSource source, std::shared_ptr<const InputFile> file, std::int64_t offset);

/// The bytes that hold a tensor where several elements may share one, the first in the lowest bits.
TensorInfo as_packed(const TensorInfo& info);
/// As with_data, for a format that packs them so.
TensorSource with_packed_data(TensorSource source, std::shared_ptr<const InputFile> file,
                              std::int64_t offset);

}  // namespace tensorop
