#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "io/files/spool.hpp"
#include "io/tensor_reader.hpp"

namespace tensorop {

/// Whole tensors for code that may touch any element, such as the reference, within a bound on memory.
/// What does not fit is mapped from a file. Mapped pages count as resident once touched, so a thread gives
/// them back whenever they have piled up.
class MappedTensors {
 public:
  explicit MappedTensors(std::int64_t memory) : memory_(memory), spool_(memory / 2) {}

  /// The tensor must not be written.
  Tensor view(const TensorReader& reader);

 private:
  struct Mapping {
    std::shared_ptr<std::byte> pages;
    std::size_t size = 0;
  };

  void trim(const Background::Stop& stop);

  std::int64_t memory_;
  Spool spool_;
  std::mutex mutex_;
  std::vector<Mapping> mappings_;
  std::optional<Background> trimmer_;
};

}  // namespace tensorop
