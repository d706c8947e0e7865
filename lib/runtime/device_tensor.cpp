#include "runtime/device_tensor.hpp"

#include <algorithm>
#include <vector>

#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

void fill(Buffer& buffer, std::int64_t offset, std::int64_t size, std::byte pattern) {
  const std::vector<std::byte> block(std::min<std::int64_t>(size, 8 << 20), pattern);
  for (std::int64_t done = 0; done < size; done += std::ssize(block)) {
    buffer.write(offset + done,
                 std::span(block).first(std::min<std::int64_t>(std::ssize(block), size - done)));
  }
}

}  // namespace

DeviceTensor::DeviceTensor(BufferPool& pool, std::int64_t size, bool guarded, const Features& features,
                           std::int64_t guard_bytes)
    : size_(size) {
  const std::int64_t padded = round_up(std::max<std::int64_t>(size, 1), vector_bytes);
  guard_bytes =
      std::min(guard_bytes, (features.max_buffer_bytes - padded) / 2 / view_alignment * view_alignment);
  if (!guarded || guard_bytes <= 0) {
    whole_ = pool.take(padded);
    if (guarded) poison();
    return;
  }
  whole_ = pool.take(padded + 2 * guard_bytes);
  guard_bytes_ = guard_bytes;
  fill_all(known_byte);
  view_ = whole_->view(guard_bytes, padded);
}

void DeviceTensor::poison() const {
  fill(buffer(), 0, size_, known_byte);
}

bool DeviceTensor::guards_intact() const {
  return guard_changes(known_byte).empty();
}

std::unique_ptr<Buffer> DeviceTensor::with_lead(std::int64_t bytes) const {
  return whole_->view(guard_bytes_ - bytes, bytes + size_);
}

void DeviceTensor::fill_guards(std::byte pattern) const {
  fill(*whole_, 0, guard_bytes_, pattern);
  fill(*whole_, guard_bytes_ + size_, guard_bytes_, pattern);
}

void DeviceTensor::fill_all(std::byte pattern) const {
  fill(*whole_, 0, size_ + 2 * guard_bytes_, pattern);
}

std::vector<std::int64_t> DeviceTensor::guard_changes(std::byte pattern) const {
  std::vector<std::int64_t> changes;
  std::vector<std::byte> guard(guard_bytes_);
  for (const std::int64_t start : {-guard_bytes_, size_}) {
    whole_->read(guard_bytes_ + start, guard);
    for (std::int64_t i = 0; i < guard_bytes_; ++i) {
      if (guard[i] != pattern) changes.push_back(start + i);
    }
  }
  return changes;
}

}  // namespace tensorop
