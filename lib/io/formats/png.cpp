#include "io/formats/png.hpp"

#include <png.h>

#include <array>
#include <csetjmp>
#include <cstring>

#include "io/formats/stored_tensor.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

/// Owns libpng's state for one pass over one image, and turns its longjmp into an Error.
class Codec {
 public:
  enum class Direction { read, write };

  Codec(Direction direction, std::string failure) : direction_(direction), failure_(std::move(failure)) {
    const auto create = direction == Direction::read ? png_create_read_struct : png_create_write_struct;
    png_ = create(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, png_const_charp) {});
    if (png_ == nullptr) throw system_failure("libpng did not start");
    info_ = png_create_info_struct(png_);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() {
    if (direction_ == Direction::read) {
      png_destroy_read_struct(&png_, &info_, nullptr);
    } else {
      png_destroy_write_struct(&png_, &info_);
    }
  }

  /// `calls` may be left by longjmp, so it must hold nothing that has a destructor.
  template <typename Calls>
  void guard(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) throw bad_input("{}: {}", failure_, reason_);
    calls(png_, info_);
  }

 private:
  static void on_error(png_structp png, png_const_charp message) {
    static_cast<Codec*>(png_get_error_ptr(png))->reason_ = message;
    png_longjmp(png, 1);
  }

  Direction direction_;
  std::string failure_;
  std::string reason_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
};

class Decoder {
 public:
  /// Reads the header.
  Decoder(std::string_view bytes, const std::string& name)
      : codec_(Codec::Direction::read, name + " is a damaged PNG"), rest_(bytes) {
    codec_.guard([&](png_structp png, png_infop info) {
      png_set_read_fn(png, &rest_, read_bytes);
      // Text and colour profiles are of no use here, and libpng would allocate what their lengths claim.
      png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_read_info(png, info);
      const std::int64_t height = png_get_image_height(png, info);
      const auto row_bytes = static_cast<std::int64_t>(png_get_rowbytes(png, info));
      if (row_bytes > std::ssize(bytes) * max_deflate_ratio / height) {
        png_error(png, "it is cut short, or claims more pixels than a file of its size can hold");
      }
      const int colour_type = png_get_color_type(png, info);
      if (colour_type == PNG_COLOR_TYPE_PALETTE) png_set_palette_to_rgb(png);
      if (colour_type == PNG_COLOR_TYPE_GRAY && png_get_bit_depth(png, info) < 8)
        png_set_expand_gray_1_2_4_to_8(png);
      png_set_swap(png);
      passes_ = png_set_interlace_handling(png);
      png_read_update_info(png, info);

      info_.dtype = png_get_bit_depth(png, info) == 16 ? DType::u16 : DType::u8;
      info_.shape = {height, png_get_image_width(png, info)};
      if (png_get_channels(png, info) > 1) info_.shape.push_back(png_get_channels(png, info));
    });
  }

  [[nodiscard]] const TensorInfo& info() const { return info_; }

  Tensor pixels() {
    Tensor image(info_);
    const std::int64_t height = info_.shape.front();
    auto* const data = reinterpret_cast<png_bytep>(image.bytes().data());
    codec_.guard([&](png_structp png, png_infop) {
      for (int pass = 0; pass < passes_; ++pass) {
        for (std::int64_t row = 0; row < height; ++row)
          png_read_row(png, data + row * (info_.bytes() / height), nullptr);
      }
      png_read_end(png, nullptr);
    });
    return image;
  }

 private:
  static void read_bytes(png_structp png, png_bytep target, std::size_t count) {
    auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
    if (count > rest.size()) png_error(png, "it is cut short");
    std::memcpy(target, rest.data(), count);
    rest.remove_prefix(count);
  }

  Codec codec_;
  std::string_view rest_;
  TensorInfo info_;
  int passes_ = 1;
};

void append_bytes(png_structp png, png_bytep bytes, std::size_t count) {
  static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<const char*>(bytes), count);
}

}  // namespace

TensorSource open_png(const std::shared_ptr<InputFile>& file) {
  const auto bytes = std::make_shared<const std::string>(file->prefix(file->size()));
  return {.name = file->name(),
          .format = "png",
          .info = Decoder(*bytes, file->name()).info(),
          .load = [bytes, name = file->name()] { return Decoder(*bytes, name).pixels(); }};
}

void check_fits_png(const TensorInfo& info, const std::string& name) {
  const bool image = info.rank() == 2 || (info.rank() == 3 && info.shape[2] <= 4);
  if ((info.dtype != DType::u8 && info.dtype != DType::u16) || !image || info.elements() == 0 ||
      info.shape[0] > PNG_UINT_31_MAX || info.shape[1] > PNG_UINT_31_MAX) {
    throw bad_input(
        "cannot write {} to {}: a PNG holds u8 or u16, HxW or HxWxC with 1 to 4 channels, and is never empty",
        describe(info), name);
  }
}

std::string encode_png(const Tensor& image) {
  constexpr std::array colour_types{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                    PNG_COLOR_TYPE_RGB_ALPHA};
  const Shape& shape = image.shape();
  const int colour_type = colour_types.at(shape.size() == 3 ? static_cast<std::size_t>(shape[2] - 1) : 0);
  const auto* const data = reinterpret_cast<png_const_bytep>(image.bytes().data());
  std::string encoded;
  Codec(Codec::Direction::write, "cannot encode a PNG").guard([&](png_structp png, png_infop info) {
    png_set_write_fn(png, &encoded, append_bytes, [](png_structp) {});
    png_set_IHDR(png, info, static_cast<png_uint_32>(shape[1]), static_cast<png_uint_32>(shape[0]),
                 8 * size_of(image.dtype()), colour_type, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    png_set_swap(png);
    for (std::int64_t row = 0; row < shape[0]; ++row)
      png_write_row(png, data + row * (image.info().bytes() / shape[0]));
    png_write_end(png, nullptr);
  });
  return encoded;
}

}  // namespace tensorop
