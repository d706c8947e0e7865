#include "io/files/mapped_tensors.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <utility>

#include "io/files/signals.hpp"
#include "tensor/error.hpp"
#include "tensor/parallel.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

std::int64_t resident_bytes() {
  std::int64_t all_pages = 0;
  std::int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

std::shared_ptr<const Store> copied_to_disk(const TensorReader& reader) {
  const std::shared_ptr<Store> copy = Spool(0).make(reader.info().bytes());
  const int size = size_of(reader.dtype());
  for_each_block(reader.elements(), block_bytes / size,
                 [&](Range block) { copy->write(block.first * size, reader.read(block).bytes()); });
  return copy;
}

}  // namespace

Tensor MappedTensors::view(const TensorReader& reader) {
  const std::int64_t bytes = reader.info().bytes();
  if (reader.store()->held() || spool_.take(bytes)) return reader.read_all();

  const std::shared_ptr<const Store> store =
      reader.store()->place() ? reader.store() : copied_to_disk(reader);
  const FilePlace place = store->place().value();
  const std::int64_t lead = place.offset % sysconf(_SC_PAGESIZE);
  if (!std::in_range<std::ptrdiff_t>(lead + bytes))
    throw unsupported("a 32-bit program cannot map a tensor of {}", format_bytes(bytes));
  const auto size = static_cast<std::size_t>(lead + bytes);
  void* pages = mmap(nullptr, size, PROT_READ, MAP_SHARED, place.descriptor, place.offset - lead);
  if (pages == MAP_FAILED)
    throw system_failure("cannot map a tensor of {}: {}", format_bytes(bytes), errno_text());
  auto unmap = [size, watch = std::make_shared<WatchedPages>(pages, size)](std::byte* start) mutable {
    watch.reset();
    munmap(start, size);
  };
  const Mapping mapping{{static_cast<std::byte*>(pages), std::move(unmap)}, size};
  const std::scoped_lock lock(mutex_);
  mappings_.push_back(mapping);
  if (!trimmer_) trimmer_.emplace([this](const Background::Stop& stop) { trim(stop); });
  return {reader.info(), {mapping.pages, mapping.pages.get() + lead}};
}

void MappedTensors::trim(const Background::Stop& stop) {
  // The other half of the memory is for what was read whole, and pages go on coming between two looks.
  const std::int64_t allowed = memory_ / 8;
  for (std::int64_t least = resident_bytes(); !stop;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const std::int64_t now = resident_bytes();
    least = std::min(least, now);
    if (now - least < allowed) continue;
    const std::scoped_lock lock(mutex_);
    for (const Mapping& mapping : mappings_) madvise(mapping.pages.get(), mapping.size, MADV_DONTNEED);
    least = resident_bytes();
  }
}

}  // namespace tensorop
