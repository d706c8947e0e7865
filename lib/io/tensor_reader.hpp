#pragma once

#include <cstdint>
#include <memory>

#include "io/files/store.hpp"
#include "tensor/background.hpp"

namespace tensorop {

/// A block this long is worth a call, and stays in a core's cache.
inline constexpr std::int64_t block_bytes = 256 << 10;

/// A tensor in a store.
class TensorReader {
 public:
  TensorReader(TensorInfo info, std::shared_ptr<const Store> store)
      : info_(std::move(info)), store_(std::move(store)) {}
  // NOLINTNEXTLINE(google-explicit-constructor): a tensor in memory serves wherever a stored one does.
  TensorReader(const Tensor& tensor) : TensorReader(tensor.info(), memory_store(tensor)) {}

  [[nodiscard]] const TensorInfo& info() const { return info_; }
  [[nodiscard]] DType dtype() const { return info_.dtype; }
  [[nodiscard]] const Shape& shape() const { return info_.shape; }
  [[nodiscard]] std::int64_t elements() const { return info_.elements(); }
  [[nodiscard]] const std::shared_ptr<const Store>& store() const { return store_; }

  /// A tensor of one axis, which may share the store's memory.
  [[nodiscard]] Tensor read(Range range) const;
  [[nodiscard]] Tensor read_all() const;
  [[nodiscard]] Bits bits(std::int64_t index) const { return read({index, 1}).bits(0); }

 private:
  TensorInfo info_;
  std::shared_ptr<const Store> store_;
};

/// Has the system fetch the start of the tensor from its disk, which takes none of this process's memory.
void read_ahead(const TensorReader& reader, const Background::Stop& stop);

}  // namespace tensorop
