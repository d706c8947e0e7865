#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "io/files/spool.hpp"
#include "runtime/buffer_pool.hpp"
#include "runtime/device_tensor.hpp"
#include "runtime/transfers.hpp"
#include "runtime/value.hpp"

namespace tensorop {

/// The values on one device: puts them there, fetches them, and spills them to the host when room is needed.
class DeviceMemory {
 public:
  DeviceMemory(Device& device, DeviceInfo info, std::shared_ptr<Spool> spool, Phases& phases);
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory();

  [[nodiscard]] BufferPool& pool() const { return *pool_; }
  std::shared_ptr<DeviceTensor> allocate(std::int64_t bytes, bool guarded = false);

  /// The value's buffer here; null if it has none.
  [[nodiscard]] std::shared_ptr<DeviceTensor> find(const Value& value) const;
  /// The values' buffers, after uploading those that had none. It leaves room for `more_bytes`, and expects
  /// `more_traffic` to follow.
  std::vector<std::shared_ptr<DeviceTensor>> upload(std::span<const Value> values,
                                                    std::int64_t more_bytes = 0,
                                                    std::int64_t more_traffic = 0);
  /// A value that a kernel has written.
  Value adopt(TensorInfo info, std::shared_ptr<DeviceTensor> tensor);

  /// The most that its buffers may hold.
  [[nodiscard]] std::int64_t room() const;
  /// Spills values that no executable holds, the oldest first, until `bytes` more fit or none is left.
  void make_room(std::int64_t bytes);

  /// `traffic` is about how many bytes there will be to move. Only one may be in use at a time.
  [[nodiscard]] std::unique_ptr<Transfers> transfers(std::int64_t traffic) const;
  void download(const Value::Data& data, std::int64_t bytes, const std::shared_ptr<Store>& store) const;
  void bring_to_host(Value::Data& data) const;

 private:
  /// Gives the value a buffer here. If it had none, adds what will fill it to `uploads`.
  std::shared_ptr<DeviceTensor> place(const Value& value, std::vector<Upload>& uploads);
  void remember(const std::shared_ptr<Value::Data>& data);

  Device& device_;
  DeviceInfo info_;
  std::shared_ptr<Spool> spool_;
  Phases& phases_;
  std::shared_ptr<BufferPool> pool_;
  std::deque<std::weak_ptr<Value::Data>> on_device_;
  std::size_t count_when_swept_ = 0;
};

}  // namespace tensorop
