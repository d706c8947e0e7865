#include "io/formats/jpeg.hpp"

// jpeglib.h needs FILE, and jerror.h needs jpeglib.h.
// clang-format off
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <array>
#include <csetjmp>

#include "tensor/error.hpp"

namespace tensorop {
namespace {

/// Owns libjpeg's state for one pass over one image, and turns its longjmp into an Error.
class JpegDecoder {
 public:
  JpegDecoder(std::string_view bytes, std::string name) : bytes_(bytes), name_(std::move(name)) {
    state_.err = jpeg_std_error(&errors_);
    state_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&state_); }

  TensorInfo read_header() {
    guard([&] {
      jpeg_create_decompress(&state_);
      jpeg_mem_src(&state_, reinterpret_cast<const unsigned char*>(bytes_.data()), bytes_.size());
      jpeg_read_header(&state_, TRUE);
    });
    if (state_.data_precision != 8) throw precision_error();
    if (state_.num_components != 1 && state_.num_components != 3) {
      throw bad_input("{} is a {} JPEG; only grey and RGB are read", name_,
                      state_.num_components == 4 ? "CMYK" : fmt::format("{}-channel", state_.num_components));
    }
    // Its decoder makes up whatever data is missing, so damage would not show.
    if (state_.arith_code != FALSE)
      throw bad_input("{} is an arithmetic-coded JPEG; jpegtran converts it without loss", name_);
    // Huffman coding spends at least a bit on each block.
    std::int64_t blocks = 0;
    for (const jpeg_component_info& channel : std::span(state_.comp_info, state_.num_components))
      blocks += std::int64_t{channel.width_in_blocks} * channel.height_in_blocks;
    if (blocks / 8 > std::ssize(bytes_)) {
      throw bad_input("{} is cut short or damaged: it claims {}x{} pixels, more than its {} bytes can hold",
                      name_, state_.image_height, state_.image_width, bytes_.size());
    }
    TensorInfo info{DType::u8, {state_.image_height, state_.image_width}};
    if (state_.num_components == 3) info.shape.push_back(3);
    return info;
  }

  Tensor read_pixels() {
    Tensor image(read_header());
    const std::span<std::byte> data = image.bytes();
    const std::size_t row_bytes = data.size() / state_.image_height;
    in_pixels_ = true;
    guard([&] {
      jpeg_start_decompress(&state_);
      while (state_.output_scanline < state_.output_height) {
        auto* row = reinterpret_cast<JSAMPROW>(&data[state_.output_scanline * row_bytes]);
        jpeg_read_scanlines(&state_, &row, 1);
      }
      jpeg_finish_decompress(&state_);
    });
    return image;
  }

 private:
  /// `calls` may be left by longjmp, so it must hold nothing that has a destructor.
  template <typename Calls>
  void guard(const Calls& calls) {
    if (setjmp(escape_) != 0) throw failure();  // NOLINT(modernize-avoid-setjmp-longjmp)
    calls();
  }

  static void on_error(j_common_ptr state) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): an exception cannot pass through C.
    std::longjmp(static_cast<JpegDecoder*>(state->client_data)->escape_, 1);
  }

  // Of damaged data libjpeg only warns, and goes on with pixels that it makes up.
  static void on_message(j_common_ptr state, int level) {
    const int code = state->err->msg_code;
    const bool only_in_header =
        code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL ||
        (code == JWRN_EXTRANEOUS_DATA && !static_cast<JpegDecoder*>(state->client_data)->in_pixels_);
    if (level < 0 && !only_in_header) on_error(state);
  }

  [[nodiscard]] Error precision_error() const {
    return bad_input("{} is a {}-bit JPEG; only 8-bit ones are read", name_, state_.data_precision);
  }

  Error failure() {
    const int code = errors_.msg_code;
    if (code == JERR_BAD_PRECISION) return precision_error();
    if (code == JWRN_JPEG_EOF) return bad_input("{} is cut short: it ends inside its JPEG data", name_);
    std::array<char, JMSG_LENGTH_MAX> reason{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&state_), reason.data());
    if (code == JERR_OUT_OF_MEMORY) return system_failure("cannot decode {}: {}", name_, reason.data());
    return bad_input("{} is {} JPEG: {}", name_,
                     code == JERR_SOF_UNSUPPORTED ? "an unsupported" : "a damaged", reason.data());
  }

  std::string_view bytes_;
  std::string name_;
  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf escape_{};
  bool in_pixels_ = false;
};

}  // namespace

TensorSource open_jpeg(const std::shared_ptr<InputFile>& file) {
  const auto bytes = std::make_shared<const std::string>(file->prefix(file->size()));
  return {.name = file->name(),
          .format = "jpeg",
          .info = JpegDecoder(*bytes, file->name()).read_header(),
          .load = [bytes, name = file->name()] { return JpegDecoder(*bytes, name).read_pixels(); }};
}

}  // namespace tensorop
