#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "cli/terminal.hpp"
#include "io/tensor_reader.hpp"
#include "tensor/stopwatch.hpp"

namespace tensorop {

/// A percentage on a terminal, once the work has taken long enough to be waited for. Any thread may call it.
class LongProgress {
 public:
  explicit LongProgress(bool wanted, Stopwatch since_start = {}) : line_(wanted), watch_(since_start) {}

  void show(std::int64_t done, std::int64_t total, std::string_view label);
  void clear();

  /// The same tensor, which shows how far `passes` readings of it have come. It must not outlive this.
  TensorReader watch(const TensorReader& reader, int passes, std::string label);

 private:
  std::mutex mutex_;
  Progress line_;
  Stopwatch watch_;
  double next_at_ = 0.5;
};

}  // namespace tensorop
