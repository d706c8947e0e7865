#pragma once

// Tensor data that is reached a block at a time, wherever it lies.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "io/files/descriptor.hpp"
#include "tensor/box.hpp"
#include "tensor/tensor.hpp"

namespace tensorop {

struct FilePlace {
  int descriptor = -1;
  std::int64_t offset = 0;
};

/// Blocks are whole elements. Several threads may use one store, for blocks that do not overlap.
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

}  // namespace tensorop
