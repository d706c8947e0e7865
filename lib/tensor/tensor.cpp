#include "tensor/tensor.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "tensor/error.hpp"
#include "tensor/huge_pages.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

std::shared_ptr<std::byte> allocate(const TensorInfo& info) {
  const auto size = static_cast<std::size_t>(info.bytes());
  const bool large = size >= huge_page;
  void* memory = nullptr;
  if (!std::in_range<std::ptrdiff_t>(info.bytes()) ||
      posix_memalign(&memory, large ? huge_page : 64, std::max<std::size_t>(size, 1)) != 0) {
    throw unsupported("the host has no {} of memory for a tensor of {}", format_bytes(info.bytes()),
                      describe(info));
  }
  prefer_huge_pages(memory, size);
  return {static_cast<std::byte*>(memory), std::free};
}

}  // namespace

std::int64_t product(std::span<const std::int64_t> extents) {
  std::int64_t result = 1;
  for (const std::int64_t extent : extents) result *= extent;
  return result;
}

Shape dense_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

std::string format_shape(const Shape& shape) {
  return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x"));
}

std::string describe(const TensorInfo& info) {
  return info.absent ? "none" : fmt::format("{} {}", name_of(info.dtype), format_shape(info.shape));
}

void check_shape(const TensorInfo& info, std::string_view what) {
  if (info.rank() > max_rank) {
    throw bad_input("{} has {} axes; at most {} are supported", what, info.rank(), max_rank);
  }
  constexpr std::int64_t max_bytes = std::int64_t{1} << 60;
  std::int64_t bytes = size_of(info.dtype);
  for (const std::int64_t extent : info.shape) {
    if (extent < 0)
      throw bad_input("{} has the shape {}; extents must be 0 or more", what, format_shape(info.shape));
    // An empty axis does not excuse the others: strides are still formed from them.
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes) || bytes > max_bytes) {
      throw bad_input("{} has the shape {}, which is beyond the limit of 2^60 bytes", what,
                      format_shape(info.shape));
    }
  }
}

Tensor::Tensor(TensorInfo info)
    : info_(std::move(info)), storage_(allocate(info_)), size_(static_cast<std::size_t>(info_.bytes())) {}

Tensor::Tensor(TensorInfo info, std::shared_ptr<std::byte> storage)
    : info_(std::move(info)), storage_(std::move(storage)), size_(static_cast<std::size_t>(info_.bytes())) {}

Tensor Tensor::view(Range range) const {
  return {{dtype(), {range.count}}, {storage_, storage_.get() + range.first * size_of(dtype())}};
}

std::vector<TensorInfo> infos_of(std::span<const Tensor> tensors) {
  std::vector<TensorInfo> infos;
  for (const Tensor& tensor : tensors) infos.push_back(tensor.info());
  return infos;
}

}  // namespace tensorop
