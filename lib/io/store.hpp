#pragma once

// Tensor data that is reached a stretch at a time, wherever it lies.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

#include "io/descriptor.hpp"
#include "tensor/box.hpp"
#include "tensor/tensor.hpp"

namespace tensorop {

struct FilePlace {
  int descriptor = -1;
  std::int64_t offset = 0;
};

/// Stretches are whole elements. Several threads may use one store, for stretches that do not overlap.
class Store {
 public:
  virtual ~Store() = default;
  virtual void read(std::int64_t offset, std::span<std::byte> bytes) const = 0;
  /// Not for an input.
  virtual void write(std::int64_t offset, std::span<const std::byte> bytes);
  /// Where the bytes lie in a file just as `read` gives them, if they do.
  [[nodiscard]] virtual std::optional<FilePlace> place() const { return std::nullopt; }
  /// All the bytes, if they are in memory.
  [[nodiscard]] virtual std::optional<Tensor> held() const { return std::nullopt; }
};

/// Shares the tensor's storage.
std::shared_ptr<Store> memory_store(Tensor tensor);

/// `size` bytes of a file from `offset` on. Claims the space at once, so that a full disk shows early.
/// `name` is what messages call the file.
std::shared_ptr<Store> file_store(Descriptor file, std::int64_t offset, std::int64_t size, std::string name);

/// Reads or writes the packed bytes of a box from `first` on. Runs with short gaps between them are moved
/// together, gaps and all, so nothing else may write to the store while a box with gaps is written.
void read_box(const Store& store, const Box& box, std::int64_t first, std::span<std::byte> bytes);
void write_box(Store& store, const Box& box, std::int64_t first, std::span<const std::byte> bytes);

/// A file without a name in $TMPDIR, /var/tmp or /tmp, and what messages call it. Invalid where none of those
/// takes one.
std::pair<Descriptor, std::string> open_temporary_file();

/// Gives out temporary stores: in memory while that lasts, and then on disk.
class Spool {
 public:
  explicit Spool(std::int64_t memory);

  std::shared_ptr<Store> make(std::int64_t bytes);
  /// Takes memory for something else, if that much is left.
  bool take(std::int64_t bytes);

 private:
  std::int64_t memory_;
};

/// A stretch this long is worth a call, and stays in a core's cache.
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
void read_ahead(const TensorReader& reader, const std::stop_token& stop);

}  // namespace tensorop
