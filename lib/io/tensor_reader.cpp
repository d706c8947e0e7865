#include "io/tensor_reader.hpp"

#include <fcntl.h>

#include <algorithm>

#include "tensor/parallel.hpp"

namespace tensorop {

Tensor TensorReader::read(Range range) const {
  const int size = size_of(dtype());
  if (std::optional<Tensor> held = store_->held()) {
    const auto owner = std::make_shared<Tensor>(std::move(*held));
    return {{dtype(), {range.count}}, {owner, owner->bytes().data() + range.first * size}};
  }
  Tensor part(TensorInfo{dtype(), {range.count}});
  parallel_for({0, range.count}, (4 << 20) / size, [&](Range share) {
    store_->read((range.first + share.first) * size, part.view(share).bytes());
  });
  return part;
}

Tensor TensorReader::read_all() const {
  return info_.absent ? Tensor(info_) : read({0, elements()}).reshaped(shape());
}

void read_ahead(const TensorReader& reader, const Background::Stop& stop) {
  // Linux reads no more than a device's window for one piece of advice.
  constexpr std::int64_t step = 128 << 10;
  constexpr std::int64_t most = 256 << 20;
  const std::optional<FilePlace> place = reader.store()->place();
  const std::int64_t size = place ? std::min(reader.info().bytes(), most) : 0;
  for (std::int64_t done = 0; place && done < size && !stop; done += step)
    posix_fadvise(place->descriptor, place->offset + done, step, POSIX_FADV_WILLNEED);
}

}  // namespace tensorop
