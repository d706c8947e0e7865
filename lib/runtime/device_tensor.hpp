#pragma once

#include <memory>
#include <span>

#include "backend/device.hpp"

namespace tensorop {

/// Some bytes on a device, in a buffer of whole vectors, and with known bytes on both sides if asked.
class DeviceTensor {
 public:
  DeviceTensor(Device& device, std::int64_t size, bool guarded);

  [[nodiscard]] Buffer& buffer() const { return view_ ? *view_ : *whole_; }

  /// Overwrites the contents with bytes that no kernel is likely to produce.
  void poison() const;

  [[nodiscard]] bool guards_intact() const;

 private:
  std::int64_t size_;
  std::unique_ptr<Buffer> whole_;
  std::unique_ptr<Buffer> view_;  // Between the guards, if there are any.
};

}  // namespace tensorop
