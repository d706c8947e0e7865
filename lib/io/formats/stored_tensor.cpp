#include "io/formats/stored_tensor.hpp"

#include <algorithm>

#include "io/formats/fortran_order.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

class StoredElements final : public Store {
 public:
  StoredElements(std::shared_ptr<const InputFile> file, std::int64_t offset, DType type, DiskOrder order)
      : file_(std::move(file)), offset_(offset), type_(type), big_endian_(order.big_endian) {}

  void read(std::int64_t offset, std::span<std::byte> bytes) const override {
    file_->read(offset_ + offset, bytes);
    make_native(type_, big_endian_, bytes);
  }

  [[nodiscard]] std::optional<FilePlace> place() const override {
    if (big_endian_ || type_ == DType::boolean || width_of(type_) < 8) return std::nullopt;
    return FilePlace{file_->descriptor().get(), offset_};
  }

 private:
  std::shared_ptr<const InputFile> file_;
  std::int64_t offset_;
  DType type_;
  bool big_endian_;
};

class PackedElements final : public Store {
 public:
  PackedElements(std::shared_ptr<const InputFile> file, std::int64_t offset, DType type)
      : file_(std::move(file)), offset_(offset), type_(type) {}

  void read(std::int64_t offset, std::span<std::byte> bytes) const override {
    const int width = width_of(type_);
    std::int64_t bit = offset * width % 8;
    std::vector<std::byte> packed((bit + std::ssize(bytes) * width + 7) / 8);
    file_->read(offset_ + offset * width / 8, packed);
    for (std::byte& element : bytes) {
      element = packed[bit / 8] >> bit % 8 & static_cast<std::byte>(mask_of(type_));
      bit += width;
    }
  }

 private:
  std::shared_ptr<const InputFile> file_;
  std::int64_t offset_;
  DType type_;
};

TensorSource reading(TensorSource source, std::shared_ptr<const Store> elements) {
  source.elements = std::move(elements);
  source.load = [reader = TensorReader(source.info, source.elements), fortran = source.order.fortran] {
    return in_c_order(reader.read_all(), fortran);
  };
  return source;
}

}  // namespace

void make_native(DType type, bool big_endian, std::span<std::byte> bytes) {
  if (type == DType::boolean) {
    for (std::byte& element : bytes) element = std::min(element, std::byte{1});
  }
  if (width_of(type) < 8) {
    for (std::byte& element : bytes) element &= static_cast<std::byte>(mask_of(type));
  }
  if (!big_endian) return;
  const int size = size_of(type);
  for (auto element = bytes.begin(); element != bytes.end(); element += size)
    std::reverse(element, element + size);
}

Tensor to_native(Tensor stored, DiskOrder order) {
  make_native(stored.dtype(), order.big_endian, stored.bytes());
  return in_c_order(stored, order.fortran);
}

void require_data(const std::string& name, const TensorInfo& info, std::int64_t present) {
  if (present >= info.bytes()) return;
  throw bad_input("{} is cut short by {} bytes: {} needs {} bytes of data, and {} are there", name,
                  info.bytes() - present, describe(info), info.bytes(), present);
}

TensorSource with_data(TensorSource source, std::shared_ptr<const InputFile> file, std::int64_t offset) {
  auto elements = std::make_shared<StoredElements>(std::move(file), offset, source.info.dtype, source.order);
  return reading(std::move(source), std::move(elements));
}

TensorInfo as_packed(const TensorInfo& info) {
  return width_of(info.dtype) < 8 ? TensorInfo{DType::u8, {info.packed_bytes()}} : info;
}

TensorSource with_packed_data(TensorSource source, std::shared_ptr<const InputFile> file,
                              std::int64_t offset) {
  if (width_of(source.info.dtype) >= 8) return with_data(std::move(source), std::move(file), offset);
  auto elements = std::make_shared<PackedElements>(std::move(file), offset, source.info.dtype);
  return reading(std::move(source), std::move(elements));
}

}  // namespace tensorop
