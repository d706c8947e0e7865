// Moves strided boxes to and from a store, in few calls.

#include <algorithm>
#include <cstring>
#include <vector>

#include "io/files/store.hpp"

namespace tensorop {
namespace {

// Calls `move(stretch, runs, packed)` for each stretch of the store that is worth moving as one; `packed` is
// how many of the packed bytes came before it.
template <typename Move>
void for_each_stretch(const Box& box, Range wanted, const Move& move) {
  constexpr std::int64_t longest_stretch = 128 << 10;
  constexpr std::size_t most_runs = 8192;
  std::vector<Range> runs;
  Range stretch;
  std::int64_t packed = 0;
  const auto flush = [&] {
    move(stretch, runs, packed);
    for (const Range& run : runs) packed += run.count;
    runs.clear();
  };
  for_each_run(box, wanted, [&](std::int64_t offset, std::int64_t size) {
    const std::int64_t low = std::min(stretch.first, offset);
    const std::int64_t joined = std::max(stretch.first + stretch.count, offset + size) - low;
    if (!runs.empty() &&
        (joined > std::min(stretch.count + size + seek_bytes, longest_stretch) || runs.size() == most_runs)) {
      flush();
    }
    stretch = runs.empty() ? Range{offset, size} : Range{low, joined};
    runs.push_back({offset, size});
  });
  if (!runs.empty()) flush();
}

}  // namespace

void read_box(const Store& store, const Box& box, std::int64_t first, std::span<std::byte> bytes) {
  std::vector<std::byte> buffer;
  const auto gather = [&](Range stretch, std::span<const Range> runs, std::int64_t packed) {
    if (runs.size() == 1) return store.read(stretch.first, bytes.subspan(packed, stretch.count));
    buffer.resize(stretch.count);
    store.read(stretch.first, buffer);
    for (const Range& run : runs) {
      std::memcpy(&bytes[packed], &buffer[run.first - stretch.first], run.count);
      packed += run.count;
    }
  };
  for_each_stretch(box, {first, std::ssize(bytes)}, gather);
}

void write_box(Store& store, const Box& box, std::int64_t first, std::span<const std::byte> bytes) {
  std::vector<std::byte> buffer;
  const auto scatter = [&](Range stretch, std::span<const Range> runs, std::int64_t packed) {
    if (runs.size() == 1) return store.write(stretch.first, bytes.subspan(packed, stretch.count));
    buffer.resize(stretch.count);
    store.read(stretch.first, buffer);
    for (const Range& run : runs) {
      std::memcpy(&buffer[run.first - stretch.first], &bytes[packed], run.count);
      packed += run.count;
    }
    store.write(stretch.first, buffer);
  };
  for_each_stretch(box, {first, std::ssize(bytes)}, scatter);
}

}  // namespace tensorop
