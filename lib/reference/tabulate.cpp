#include "reference/tabulate.hpp"

#include "tensor/huge_pages.hpp"
#include "tensor/with_word_of.hpp"

namespace tensorop::reference {
namespace {

/// Calls `use(i, word)` for each element.
template <typename Use>
void for_each_word(Stretch stretch, const Use& use) {
  with_word_of(stretch.tensor->dtype(), [=, data = stretch.tensor->bytes().data()](auto word) {
    for (std::int64_t i = 0; i < stretch.count; ++i) {
      std::memcpy(&word, data + (stretch.first + i * stretch.step) * sizeof word, sizeof word);
      use(i, word);
    }
  });
}

}  // namespace

std::vector<Estimate> room_for_estimates(std::int64_t count) {
  std::vector<Estimate> estimates;
  estimates.reserve(count);
  prefer_huge_pages(estimates.data(), count * sizeof(Estimate));
  return estimates;
}

void set_all_bits(Tensor& tensor, std::int64_t first, std::span<const Bits> bits) {
  with_word_of(tensor.dtype(), [&](auto word) {
    const Bits mask = mask_of(tensor.dtype());
    std::byte* to = tensor.bytes().data() + first * sizeof word;
    for (const Bits one : bits) {
      word = static_cast<decltype(word)>(one & mask);
      std::memcpy(to, &word, sizeof word);
      to += sizeof word;
    }
  });
}

void read_stretch(const Stretch& from, Bits* to) {
  for_each_word(from, [to](std::int64_t i, Bits bits) { to[i] = bits; });
}

Tensor tabulate_stretches(DType type, const Shape& shape, Range range,
                          const std::function<Stretch(const Shape& at)>& stretch_at) {
  Tensor result(TensorInfo{type, {range.count}});
  Odometer position(shape, range);
  for (std::int64_t done = 0; done < range.count;) {
    Stretch stretch = stretch_at(position.at());
    stretch.count = std::min({stretch.count, position.left_in_row(), range.count - done});
    for_each_word(stretch, [done, to = result.bytes().data()](std::int64_t i, auto word) {
      std::memcpy(to + (done + i) * sizeof word, &word, sizeof word);
    });
    position.advance(stretch.count);
    done += stretch.count;
  }
  return result;
}

}  // namespace tensorop::reference
