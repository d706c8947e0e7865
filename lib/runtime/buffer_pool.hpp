#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "backend/device.hpp"

namespace tensorop {

/// Hands out a device's buffers again once they are free, since allocating one takes longer than most
/// kernels. It never holds more than was once in use at the same time.
class BufferPool : public std::enable_shared_from_this<BufferPool> {
 public:
  explicit BufferPool(Device& device) : device_(device) {}

  /// At least `bytes`, which is a whole number of vectors, with any contents.
  std::shared_ptr<Buffer> take(std::int64_t bytes);

  /// Gives the buffers that are not in use back to the driver.
  void release_idle();

  [[nodiscard]] std::int64_t bytes_in_use() const { return in_use_; }
  [[nodiscard]] std::int64_t peak_bytes() const { return peak_; }

 private:
  Device& device_;
  std::multimap<std::int64_t, std::unique_ptr<Buffer>> idle_;
  std::int64_t held_ = 0;  // In use or idle.
  std::int64_t in_use_ = 0;
  std::int64_t peak_ = 0;
};

}  // namespace tensorop
