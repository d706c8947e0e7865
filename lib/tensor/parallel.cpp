#include "tensor/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace tensorop {

void parallel_for(Range range, std::int64_t grain, const std::function<void(Range)>& work) {
  if (range.count == 0) return;
  const std::int64_t most_pieces = range.count / std::max<std::int64_t>(grain, 1);
  if (most_pieces <= 1) return work(range);

  const std::int64_t pieces = std::clamp<std::int64_t>(std::thread::hardware_concurrency(), 1, most_pieces);
  const std::int64_t size = (range.count + pieces - 1) / pieces;
  std::vector<std::future<void>> others;
  for (std::int64_t done = size; done < range.count; done += size) {
    others.push_back(std::async(work, Range{range.first + done, std::min(size, range.count - done)}));
  }
  work({range.first, size});
  for (auto& other : others) other.get();
}

void for_each_block(std::int64_t count, std::int64_t block, const std::function<void(Range)>& work) {
  const std::int64_t blocks = (count + block - 1) / block;
  // Taken in turn, so that a file is read from start to end.
  std::atomic<std::int64_t> next = 0;
  parallel_for({0, blocks}, 4, [&](Range /*share*/) {
    try {
      for (std::int64_t i = next++; i < blocks; i = next++)
        work({i * block, std::min(block, count - i * block)});
    } catch (...) {
      next = blocks;
      throw;
    }
  });
}

}  // namespace tensorop
