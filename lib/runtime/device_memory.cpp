#include "runtime/device_memory.hpp"

#include <algorithm>

#include "runtime/memory.hpp"
#include "tensor/stopwatch.hpp"

namespace tensorop {

DeviceMemory::DeviceMemory(Device& device, DeviceInfo info, std::shared_ptr<Spool> spool, Phases& phases)
    : device_(device),
      info_(std::move(info)),
      spool_(std::move(spool)),
      phases_(phases),
      pool_(std::make_shared<BufferPool>(device)) {}

DeviceMemory::~DeviceMemory() {
  for (const auto& entry : on_device_) {
    const std::shared_ptr<Value::Data> data = entry.lock();
    if (data && data->memory == this) data->device.reset();
  }
}

std::shared_ptr<DeviceTensor> DeviceMemory::allocate(std::int64_t bytes, bool guarded) {
  const Stopwatch watch;
  auto tensor = std::make_shared<DeviceTensor>(*pool_, bytes, guarded, info_.features);
  phases_.upload += watch.seconds();
  return tensor;
}

std::shared_ptr<DeviceTensor> DeviceMemory::find(const Value& value) const {
  return value.data_->memory == this ? value.data_->device : nullptr;
}

std::shared_ptr<DeviceTensor> DeviceMemory::place(const Value& value, std::vector<Upload>& uploads) {
  if (auto there = find(value)) return there;
  // From another device, it comes by way of the host.
  const std::shared_ptr<const Store> store = value.reader().store();
  Value::Data& data = *value.data_;
  data.device = allocate(data.bytes);
  data.memory = this;
  remember(value.data_);
  uploads.push_back({store, {0, data.bytes}, &data.device->buffer()});
  return data.device;
}

std::vector<std::shared_ptr<DeviceTensor>> DeviceMemory::upload(std::span<const Value> values,
                                                                std::int64_t more_bytes,
                                                                std::int64_t more_traffic) {
  std::vector<std::shared_ptr<DeviceTensor>> tensors;
  std::vector<std::size_t> missing;
  std::int64_t bytes = 0;
  for (const Value& value : values) {
    // Holding those that are there keeps them from being spilled.
    if (tensors.emplace_back(find(value))) continue;
    missing.push_back(tensors.size() - 1);
    bytes += value.info().bytes();
  }
  make_room(bytes + more_bytes);
  try {
    std::vector<Upload> uploads;
    for (const std::size_t i : missing) tensors[i] = place(values[i], uploads);
    if (uploads.empty()) return tensors;
    const std::unique_ptr<Transfers> mover = transfers(bytes + more_traffic);
    mover->exchange({}, uploads);
    mover->drain();
    return tensors;
  } catch (...) {
    for (const std::size_t i : missing) {
      if (values[i].on_host() && find(values[i])) values[i].data_->device.reset();
    }
    throw;
  }
}

Value DeviceMemory::adopt(TensorInfo info, std::shared_ptr<DeviceTensor> tensor) {
  auto data = std::make_shared<Value::Data>(Value::Data{info.bytes(), nullptr, std::move(tensor), this});
  remember(data);
  return {std::move(info), std::move(data)};
}

void DeviceMemory::remember(const std::shared_ptr<Value::Data>& data) {
  on_device_.push_back(data);
  if (on_device_.size() <= 2 * count_when_swept_) return;
  std::erase_if(on_device_, [](const auto& one) { return one.expired(); });
  count_when_swept_ = on_device_.size();
}

std::int64_t DeviceMemory::room() const {
  const std::int64_t share = MemoryShares(info_.max_memory).device;
  return info_.features.memory_bytes > 0 ? std::min(share, info_.features.memory_bytes) : share;
}

void DeviceMemory::make_room(std::int64_t bytes) {
  for (std::size_t left = on_device_.size(); left > 0 && pool_->bytes_in_use() + bytes > room(); --left) {
    const std::shared_ptr<Value::Data> data = on_device_.front().lock();
    on_device_.pop_front();
    if (!data || !data->device || data->memory != this) continue;
    if (data->device.use_count() > 1) {
      on_device_.push_back(data);
      continue;
    }
    if (!data->host) bring_to_host(*data);
    data->device.reset();
  }
}

std::unique_ptr<Transfers> DeviceMemory::transfers(std::int64_t traffic) const {
  const Stopwatch watch;
  auto made = make_transfers(device_, info_, traffic, phases_);
  phases_.setup += watch.seconds();
  return made;
}

void DeviceMemory::download(const Value::Data& data, std::int64_t bytes,
                            const std::shared_ptr<Store>& store) const {
  const std::unique_ptr<Transfers> mover = transfers(bytes);
  mover->exchange({{store, {0, bytes}, &data.device->buffer()}}, {});
  mover->drain();
}

void DeviceMemory::bring_to_host(Value::Data& data) const {
  const std::shared_ptr<Store> store = spool_->make(data.bytes);
  download(data, data.bytes, store);
  data.host = store;
}

}  // namespace tensorop
