#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "backend/device.hpp"
#include "io/files/store.hpp"
#include "runtime/phases.hpp"

namespace tensorop {

struct Upload {
  std::shared_ptr<const Store> store;
  Box box;
  Buffer* buffer = nullptr;
};

struct Download {
  std::shared_ptr<Store> store;
  Box box;
  Buffer* buffer = nullptr;
  std::function<std::int64_t(std::int64_t)> rebase;  ///< As in a Region.
};

/// Moves boxes between stores and a device's buffers. Only the calling thread talks to the driver.
class Transfers {
 public:
  virtual ~Transfers() = default;
  /// Afterwards the buffers are free to use, though stores may still be being written.
  virtual void exchange(const std::vector<Download>& downloads, const std::vector<Upload>& uploads) = 0;
  /// Waits until the stores are written.
  virtual void drain() = 0;
};

/// `traffic` is about how many bytes there will be to move. Adds the time taken to `phases`.
std::unique_ptr<Transfers> make_transfers(Device& device, const DeviceInfo& info, std::int64_t traffic,
                                          Phases& phases);

}  // namespace tensorop
