#include "io/formats/jpeg.hpp"

// jpeglib.h needs FILE, and jerror.h needs jpeglib.h.
// clang-format off
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <algorithm>
#include <array>
#include <csetjmp>
#include <functional>

#include "tensor/error.hpp"

namespace tensorop {
namespace {

constexpr int exif_marker = JPEG_APP0 + 1;
constexpr std::string_view exif_magic{"Exif\0\0", 6};

/// EXIF data is a TIFF file, whose first directory may have the tag. What lies beyond its end reads as 0.
int orientation_in(std::string_view tiff) {
  constexpr std::uint32_t orientation_tag = 0x112;
  const auto number = [&](std::uint64_t offset, std::size_t size) {
    std::uint32_t value = 0;
    for (std::size_t i = 0; i < size && offset + size <= tiff.size(); ++i)
      value = value << 8U |
              static_cast<unsigned char>(tiff[offset + (tiff.starts_with("MM") ? i : size - 1 - i)]);
    return value;
  };
  const std::uint64_t directory = number(4, 4);
  for (std::uint64_t i = 0; i < number(directory, 2); ++i) {
    const std::uint64_t entry = directory + 2 + 12 * i;
    if (number(entry, 2) == orientation_tag) return static_cast<int>(number(entry + 8, 2));
  }
  return 1;
}

std::string orientation_note(const std::string& name, int orientation) {
  constexpr std::array changes{
      "a mirroring from left to right",        "a rotation by 180 degrees",
      "a mirroring from top to bottom",        "a mirroring along the main diagonal",
      "a rotation by 90 degrees clockwise",    "a mirroring along the other diagonal",
      "a rotation by 90 degrees anticlockwise"};
  if (orientation < 2 || orientation > 8) return "";
  return fmt::format("the EXIF data of {} asks for {}; as in Pillow, that is not applied", name,
                     changes.at(orientation - 2));
}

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
      jpeg_save_markers(&state_, exif_marker, 0xffff);
      jpeg_read_header(&state_, TRUE);
    });
    if (state_.data_precision != 8) throw precision_error();
    if (state_.num_components == 2 || state_.num_components > 4)
      throw bad_input("{} is a {}-channel JPEG; only grey, RGB and CMYK are read", name_,
                      state_.num_components);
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
    if (state_.num_components > 1) info.shape.push_back(state_.num_components);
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
    // Adobe's programs store the inks inverted, and Pillow takes every file to be like theirs.
    if (state_.num_components == 4) std::ranges::transform(data, data.begin(), std::bit_not());
    return image;
  }

  /// After `read_header`. 1 is upright.
  [[nodiscard]] int orientation() const {
    for (const jpeg_marker_struct* marker = state_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(exif_magic)) return orientation_in(data.substr(exif_magic.size()));
    }
    return 1;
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
    const bool is_harmless = code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL ||
                             code == JWRN_ADOBE_XFORM ||
                             (code == JWRN_EXTRANEOUS_DATA &&
                              static_cast<JpegDecoder*>(state->client_data)->has_skipped_padding());
    if (level < 0 && !is_harmless) on_error(state);
  }

  // Cameras fill a frame up with one byte, or with a little of whatever their buffer held. Much else that is
  // left over is pixel data which the decoder did not expect.
  [[nodiscard]] bool has_skipped_padding() const {
    if (!in_pixels_) return true;
    const auto read =
        static_cast<std::size_t>(reinterpret_cast<const char*>(state_.src->next_input_byte) - bytes_.data());
    const std::size_t count = std::min<std::size_t>(errors_.msg_parm.i[0], read);
    const std::string_view skipped = bytes_.substr(read - count, count);
    const bool at_end = errors_.msg_parm.i[1] == JPEG_EOI;
    return skipped.find_first_not_of('\0') == std::string_view::npos ||
           (at_end &&
            (count <= read / 8 || skipped.find_first_not_of(skipped.back()) == std::string_view::npos));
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
  JpegDecoder header(*bytes, file->name());
  const TensorInfo info = header.read_header();
  return {.name = file->name(),
          .format = "jpeg",
          .info = info,
          .load = [bytes, name = file->name()] { return JpegDecoder(*bytes, name).read_pixels(); },
          .warning = orientation_note(file->name(), header.orientation())};
}

}  // namespace tensorop
