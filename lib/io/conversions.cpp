#include "io/conversions.hpp"

#include <algorithm>
#include <cmath>

namespace tensorop {
namespace {

Tensor within_limit(const Tensor& tensor, DType type, double limit) {
  Tensor result(TensorInfo{type, tensor.shape()});
  for (std::int64_t i = 0, count = result.elements(); i < count; ++i) {
    const double value = tensor.value(i);
    result.set_bits(i, float_bits(type, std::isfinite(value) ? std::clamp(value, -limit, limit) : value));
  }
  return result;
}

class ConvertedElements final : public Store {
 public:
  ConvertedElements(TensorReader from, DType type, double limit)
      : from_(std::move(from)), type_(type), limit_(limit) {}

  void read(std::int64_t offset, std::span<std::byte> bytes) const override {
    for (std::int64_t done = 0; done < std::ssize(bytes); done += block_bytes) {
      const std::int64_t length = std::min(block_bytes, std::ssize(bytes) - done);
      const Tensor block = from_.read({(offset + done) / size_of(type_), length / size_of(type_)});
      std::ranges::copy(within_limit(block, type_, limit_).bytes(), bytes.begin() + done);
    }
  }

 private:
  TensorReader from_;
  DType type_;
  double limit_;
};

TensorReader within_limit(const TensorReader& reader, DType type, double limit) {
  return {{type, reader.shape()}, std::make_shared<ConvertedElements>(reader, type, limit)};
}

TensorSource within_limit(TensorSource source, DType type, double limit) {
  if (source.elements)
    source.elements = within_limit(TensorReader(source.info, source.elements), type, limit).store();
  source.info.dtype = type;
  source.load = [load = source.load, type, limit] { return within_limit(load(), type, limit); };
  source.unpack = nullptr;
  return source;
}

}  // namespace

Tensor converted(const Tensor& tensor, DType type) {
  return tensor.dtype() == type ? tensor : within_limit(tensor, type, HUGE_VAL);
}

TensorReader converted(const TensorReader& reader, DType type) {
  return reader.dtype() == type ? reader : within_limit(reader, type, HUGE_VAL);
}

TensorSource converted(TensorSource source, DType type) {
  if (source.info.dtype == type) return source;
  return within_limit(std::move(source), type, HUGE_VAL);
}

double largest_of(DType type) {
  return to_double(type, float_bits(type, HUGE_VAL) - 1);
}

TensorReader clamped(const TensorReader& reader, DType range) {
  return within_limit(reader, reader.dtype(), largest_of(range));
}

TensorSource clamped(TensorSource source, DType range) {
  const DType type = source.info.dtype;
  return within_limit(std::move(source), type, largest_of(range));
}

bool is_coarser(DType type, DType other) {
  return is_standard_float(type) && is_standard_float(other) &&
         traits_of(type).mantissa_bits < traits_of(other).mantissa_bits;
}

}  // namespace tensorop
