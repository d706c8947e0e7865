#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/buffer_pool.hpp"

namespace tensorop {

/// Some bytes on a device, in a buffer of whole vectors, and with known bytes on both sides if asked.
class DeviceTensor {
 public:
  DeviceTensor(BufferPool& pool, std::int64_t size, bool guarded, const Features& features,
               std::int64_t guard_bytes = view_alignment);

  [[nodiscard]] std::int64_t size() const { return size_; }

  [[nodiscard]] Buffer& buffer() const { return view_ ? *view_ : *whole_; }

  /// Overwrites the contents with bytes that no kernel is likely to produce.
  void poison() const;

  [[nodiscard]] bool guards_intact() const;

  /// On each side. There are fewer than were asked for where the device's largest buffer has no room for
  /// them.
  [[nodiscard]] std::int64_t guard_bytes() const { return guard_bytes_; }
  /// Its buffer, from so many of those before it: a multiple of view_alignment.
  [[nodiscard]] std::unique_ptr<Buffer> with_lead(std::int64_t bytes) const;

  /// Fills it and its guards.
  void fill_all(std::byte pattern) const;
  void fill_guards(std::byte pattern) const;
  /// Where bytes of its guards are no longer `pattern`, counted from its own start.
  [[nodiscard]] std::vector<std::int64_t> guard_changes(std::byte pattern) const;

  static constexpr std::byte known_byte{0xd7};

 private:
  std::int64_t size_;
  std::int64_t guard_bytes_ = 0;
  std::shared_ptr<Buffer> whole_;
  std::unique_ptr<Buffer> view_;  // Between the guards, if there are any.
};

}  // namespace tensorop
