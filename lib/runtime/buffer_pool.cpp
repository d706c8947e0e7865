#include "runtime/buffer_pool.hpp"

#include <algorithm>

namespace tensorop {

std::shared_ptr<Buffer> BufferPool::take(std::int64_t bytes) {
  std::unique_ptr<Buffer> buffer;
  if (const auto fit = idle_.lower_bound(bytes); fit != idle_.end() && fit->first <= bytes + bytes / 8) {
    bytes = fit->first;
    buffer = std::move(idle_.extract(fit).mapped());
  } else {
    while (!idle_.empty() && held_ + bytes > peak_) held_ -= idle_.extract(std::prev(idle_.end())).key();
    buffer = device_.allocate(bytes);
    held_ += bytes;
  }
  in_use_ += bytes;
  peak_ = std::max(peak_, in_use_);
  return {buffer.release(), [pool = shared_from_this(), bytes](Buffer* returned) {
            pool->in_use_ -= bytes;
            pool->idle_.emplace(bytes, returned);
          }};
}

void BufferPool::release_idle() {
  idle_.clear();
  held_ = in_use_;
}

}  // namespace tensorop
