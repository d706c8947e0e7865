#include "reference/cache_update.hpp"

#include "reference/rotary.hpp"
#include "reference/tabulate.hpp"

namespace tensorop::reference {
namespace {

class CacheReader {
 public:
  CacheReader(const CacheUpdate& form, std::span<const Tensor> inputs)
      : form_(form), inputs_(inputs.begin(), inputs.end()) {
    inputs_.resize(CacheUpdate::position_ids + 1, Tensor(TensorInfo::none()));
  }

  [[nodiscard]] std::int64_t past(std::int64_t sequence) const {
    return form_.is_first ? 0
                          : static_cast<std::int64_t>(inputs_[CacheUpdate::last_keys].value(sequence)) + 1 -
                                form_.positions;
  }

  /// An element of the new queries, keys or values.
  [[nodiscard]] Estimate fresh(int part, std::int64_t sequence, std::int64_t position, std::int64_t head,
                               std::int64_t column) const {
    const bool is_packed = inputs_[CacheUpdate::key].info().absent;
    const Tensor& source = inputs_[is_packed ? 0 : part];
    if (is_packed && part > 0) head += form_.heads + (part - 1) * form_.kv_heads;
    const std::int64_t token = sequence * form_.positions + position;
    const std::int64_t index = token * source.shape().back() + head * form_.head_size + column;
    if (part == CacheUpdate::value || column >= form_.rotated) return source.value(index);
    const Tensor& ids = inputs_[CacheUpdate::position_ids];
    const std::int64_t row = ids.info().absent ? past(sequence) + position
                             : form_.is_first  ? static_cast<std::int64_t>(ids.bits(0)) + position
                                               : static_cast<std::int64_t>(ids.bits(token));
    return turned(source, index, column,
                  {inputs_[CacheUpdate::cosines], inputs_[CacheUpdate::sines], row, form_.rotated / 2,
                   form_.interleaved});
  }

  /// Where an element of the cache is among the new positions: negative in the past.
  [[nodiscard]] std::int64_t position_of(std::int64_t index) const {
    const std::int64_t line = index / form_.head_size;
    return line % form_.capacity - past(line / form_.capacity / form_.kv_heads);
  }

  [[nodiscard]] Estimate cached(int part, std::int64_t index) const {
    const std::int64_t pair = index / form_.head_size / form_.capacity;
    const std::int64_t position = position_of(index);
    if (position >= 0 && position < form_.positions)
      return fresh(part, pair / form_.kv_heads, position, pair % form_.kv_heads, index % form_.head_size);
    if (position >= 0 && !form_.keeps_rest) return 0;
    const Tensor& earlier = inputs_[part + 2];
    return earlier.value(index + pair * (earlier.shape()[2] - form_.capacity) * form_.head_size);
  }

 private:
  CacheUpdate form_;
  std::vector<Tensor> inputs_;
};

}  // namespace

Answer update_cache(const CacheUpdate& form, std::span<const Tensor> inputs, int output, Range range) {
  const CacheReader reader(form, inputs);
  const DType type = inputs[0].dtype();
  if (output == 3)
    return tabulate(DType::i64, range, [&](std::int64_t sequence) {
      return static_cast<Bits>(reader.past(sequence) + form.positions);
    });
  if (output == 0) {
    return tabulate(type, range, [&](std::int64_t index) {
      const std::int64_t token = index / form.head_size / form.heads;
      return reader.fresh(0, token / form.positions, token % form.positions,
                          index / form.head_size % form.heads, index % form.head_size);
    });
  }
  return tabulate(type, range, [&](std::int64_t index) { return reader.cached(output, index); });
}

}  // namespace tensorop::reference
