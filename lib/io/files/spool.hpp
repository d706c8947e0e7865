#pragma once

#include <cstdint>
#include <memory>

#include <atomic>

#include "io/files/store.hpp"

namespace tensorop {

/// Gives out temporary stores: in memory while that lasts, and then on disk.
class Spool {
 public:
  explicit Spool(std::int64_t memory);

  std::shared_ptr<Store> make(std::int64_t bytes);
  /// Takes memory for something else, if that much is left.
  bool take(std::int64_t bytes);

 private:
  std::shared_ptr<std::atomic<std::int64_t>> memory_;  // What is left. A store gives its share back.
};

}  // namespace tensorop
