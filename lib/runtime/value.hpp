#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "io/tensor_reader.hpp"

namespace tensorop {

class DeviceMemory;
class DeviceTensor;

/// A tensor whose data is in a host store, in a device's buffer, or in both. Copies share the data, so what
/// was uploaded or downloaded for one is there for all. Use it from one thread. What only a device has goes
/// with its session.
class Value {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): a tensor on the host is a value.
  Value(const TensorReader& reader);
  // NOLINTNEXTLINE(google-explicit-constructor)
  Value(const Tensor& tensor) : Value(TensorReader(tensor)) {}

  [[nodiscard]] const TensorInfo& info() const { return info_; }
  [[nodiscard]] bool on_host() const { return data_->host != nullptr; }
  [[nodiscard]] bool on_device() const { return data_->device != nullptr; }

  /// The same for all copies and reshapes, and for no other value while one of these is held.
  using Identity = std::weak_ptr<const void>;
  template <typename Mapped>
  using Map = std::map<Identity, Mapped, std::owner_less<>>;
  [[nodiscard]] Identity identity() const { return data_; }

  /// The first elements, or all, under another shape. Moves nothing.
  [[nodiscard]] Value reshaped(Shape shape) const;

  /// Downloads the value, unless it is on the host already.
  [[nodiscard]] TensorReader reader() const;
  /// Some elements as a tensor of one axis, without downloading the others.
  [[nodiscard]] Tensor read(Range range) const;
  void save(const std::shared_ptr<Store>& store) const;

 private:
  friend class DeviceMemory;

  struct Data {
    std::int64_t bytes = 0;
    std::shared_ptr<const Store> host;
    std::shared_ptr<DeviceTensor> device;
    DeviceMemory* memory = nullptr;  // Where `device` lies.
  };

  Value(TensorInfo info, std::shared_ptr<Data> data) : info_(std::move(info)), data_(std::move(data)) {}

  [[nodiscard]] DeviceMemory& memory() const;

  TensorInfo info_;
  std::shared_ptr<Data> data_;
};

inline std::vector<Value> values_of(std::span<const Tensor> tensors) {
  return {tensors.begin(), tensors.end()};
}

inline std::vector<Tensor> tensors_of(std::span<const Value> values) {
  std::vector<Tensor> tensors;
  for (const Value& value : values) tensors.push_back(value.reader().read_all());
  return tensors;
}

}  // namespace tensorop
