#include "backend/vk/vk_buffer.hpp"

#include <algorithm>

namespace tensorop {
namespace {

constexpr std::int64_t most_staged_bytes = 8 << 20;
constexpr std::int64_t least_staged_bytes = 64 << 10;

}  // namespace

const VulkanMemory& VulkanTransfers::at_least(std::optional<VulkanMemory>& staging, std::int64_t size) const {
  if (staging && staging->size() >= size) return *staging;
  return staging.emplace(queue_.hardware(), queue_.device(), std::max(size, least_staged_bytes),
                         VulkanMemory::Use::staging);
}

std::span<std::byte> VulkanTransfers::lend_staging(std::int64_t size) {
  return at_least(lent_, size).bytes().first(size);
}

std::optional<VkDescriptorBufferInfo> VulkanTransfers::lent_place(std::span<const std::byte> data) const {
  if (!lent_) return std::nullopt;
  const std::uintptr_t offset =
      reinterpret_cast<std::uintptr_t>(data.data()) - reinterpret_cast<std::uintptr_t>(lent_->bytes().data());
  if (offset >= lent_->bytes().size()) return std::nullopt;
  return VkDescriptorBufferInfo{lent_->buffer(), offset, data.size()};
}

void VulkanTransfers::write(VkBuffer buffer, std::int64_t offset, std::span<const std::byte> data) {
  if (data.empty()) return;
  ++counts.uploads;
  if (const auto lent = lent_place(data))
    return queue_.copy(lent->buffer, static_cast<std::int64_t>(lent->offset), buffer, offset,
                       std::ssize(data));
  for (std::int64_t done = 0; done < std::ssize(data); done += most_staged_bytes) {
    const std::int64_t size = std::min(most_staged_bytes, std::ssize(data) - done);
    const VulkanMemory& staging = at_least(own_, size);
    std::ranges::copy(data.subspan(done, size), staging.bytes().begin());
    queue_.copy(staging.buffer(), 0, buffer, offset + done, size);
  }
}

void VulkanTransfers::read(VkBuffer buffer, std::int64_t offset, std::span<std::byte> data) {
  if (data.empty()) return;
  ++counts.downloads;
  if (const auto lent = lent_place(data))
    return queue_.copy(buffer, offset, lent->buffer, static_cast<std::int64_t>(lent->offset),
                       std::ssize(data));
  for (std::int64_t done = 0; done < std::ssize(data); done += most_staged_bytes) {
    const std::int64_t size = std::min(most_staged_bytes, std::ssize(data) - done);
    const VulkanMemory& staging = at_least(own_, size);
    queue_.copy(buffer, offset + done, staging.buffer(), 0, size);
    std::ranges::copy(staging.bytes().first(size), data.begin() + done);
  }
}

void VulkanBuffer::write(std::int64_t offset, std::span<const std::byte> data) {
  transfers_.write(memory_->buffer(), bytes_.first + offset, data);
}

void VulkanBuffer::read(std::int64_t offset, std::span<std::byte> data) {
  transfers_.read(memory_->buffer(), bytes_.first + offset, data);
}

void VulkanBuffer::map(std::int64_t size, Access access,
                       const std::function<void(std::span<std::byte>)>& use) {
  if (size == 0) return;
  if (memory_->bytes().empty()) {
    std::vector<std::byte> copy(size);
    if (access == Access::update) read(0, copy);
    use(copy);
    return write(0, copy);
  }
  ++(access == Access::fill ? transfers_.counts.uploads : transfers_.counts.downloads);
  transfers_.queue().wait();
  use(memory_->bytes().subspan(bytes_.first, size));
}

void VulkanBuffer::copy_from(const Buffer& source, std::int64_t size) {
  const auto& from = static_cast<const VulkanBuffer&>(source);
  if (size > 0)
    transfers_.queue().copy(from.memory_->buffer(), from.bytes_.first, memory_->buffer(), bytes_.first, size);
}

std::unique_ptr<Buffer> VulkanBuffer::view(std::int64_t offset, std::int64_t size) {
  return std::make_unique<VulkanBuffer>(transfers_, memory_, Range{bytes_.first + offset, size});
}

VkDescriptorBufferInfo VulkanBuffer::binding(std::int64_t size) const {
  const VkDeviceSize most = transfers_.queue().hardware().properties.limits.maxStorageBufferRange;
  return {memory_->buffer(), static_cast<VkDeviceSize>(bytes_.first),
          std::min(static_cast<VkDeviceSize>(size), most)};
}

}  // namespace tensorop
