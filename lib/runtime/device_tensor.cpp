#include "runtime/device_tensor.hpp"

#include <algorithm>
#include <vector>

#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

constexpr std::byte known_byte{0xd7};
constexpr std::int64_t guard_bytes = view_alignment;

void fill(Buffer& buffer, std::int64_t offset, std::int64_t size) {
  const std::vector<std::byte> piece(std::min<std::int64_t>(size, 8 << 20), known_byte);
  for (std::int64_t done = 0; done < size; done += std::ssize(piece)) {
    buffer.write(offset + done, std::span(piece).first(std::min(std::ssize(piece), size - done)));
  }
}

}  // namespace

DeviceTensor::DeviceTensor(BufferPool& pool, std::int64_t size, bool guarded, const Limits& limits)
    : size_(size) {
  const std::int64_t padded = round_up(std::max<std::int64_t>(size, 1), vector_bytes);
  if (!guarded || padded + 2 * guard_bytes > limits.max_buffer_bytes) {
    whole_ = pool.take(padded);
    if (guarded) poison();
    return;
  }
  whole_ = pool.take(padded + 2 * guard_bytes);
  fill(*whole_, 0, size + 2 * guard_bytes);
  view_ = whole_->view(guard_bytes, padded);
}

void DeviceTensor::poison() const {
  fill(buffer(), 0, size_);
}

bool DeviceTensor::guards_intact() const {
  if (!view_) return true;
  std::vector<std::byte> guards(2 * guard_bytes);
  whole_->read(0, std::span(guards).first(guard_bytes));
  whole_->read(guard_bytes + size_, std::span(guards).last(guard_bytes));
  return std::ranges::count(guards, known_byte) == std::ssize(guards);
}

}  // namespace tensorop
