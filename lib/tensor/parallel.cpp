#include "tensor/parallel.hpp"

#include <algorithm>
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

}  // namespace tensorop
