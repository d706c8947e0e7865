#pragma once

#include "runtime/driver.hpp"

namespace tensorop {

/// A copy of a user's shader that is edited for the audit, as ShaderWatch says. It is never timed.
class WatchedShader {
 public:
  /// Throws `unsupported` where the shader cannot be edited so.
  WatchedShader(Driver& driver, const Launch& launch, const Frame& frame);

  /// Launches it on the frame's tensors, and waits.
  void run() const;
  /// Whether the driver has ended a work item's loops early, in any run.
  [[nodiscard]] bool loops_were_ended() const;

 private:
  LaunchTimer* timer_;
  Program* program_ = nullptr;
  std::vector<std::shared_ptr<Buffer>> buffers_;
  std::shared_ptr<Buffer> rounds_;  // Null where they are not counted.
};

}  // namespace tensorop
