#include "runtime/value.hpp"

#include <algorithm>

#include "runtime/device_memory.hpp"
#include "tensor/error.hpp"
#include "tensor/parallel.hpp"

namespace tensorop {

Value::Value(const TensorReader& reader)
    : Value(reader.info(), std::make_shared<Data>(Data{reader.info().bytes(), reader.store()})) {}

Value Value::reshaped(Shape shape) const {
  TensorInfo info{info_.dtype, std::move(shape)};
  if (info.bytes() > info_.bytes())
    throw system_failure("internal error: {} is no view of {}", describe(info), describe(info_));
  return {std::move(info), data_};
}

DeviceMemory& Value::memory() const {
  if (!on_device()) throw system_failure("internal error: a value has outlived its session");
  return *data_->memory;
}

TensorReader Value::reader() const {
  if (!on_host()) memory().bring_to_host(*data_);
  return {info_, data_->host};
}

Tensor Value::read(Range range) const {
  if (on_host()) return reader().read(range);
  Tensor part(TensorInfo{info_.dtype, {range.count}});
  memory().find(*this)->buffer().read(range.first * size_of(info_.dtype), part.bytes());
  return part;
}

void Value::save(const std::shared_ptr<Store>& store) const {
  if (!on_host()) return memory().download(*data_, info_.bytes(), store);
  const TensorReader source = reader();
  const int size = size_of(info_.dtype);
  for_each_block(info_.elements(), block_bytes / size,
                 [&](Range block) { store->write(block.first * size, source.read(block).bytes()); });
}

}  // namespace tensorop
