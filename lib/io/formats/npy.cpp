#include "io/formats/npy.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstring>
#include <optional>
#include <set>

#include "io/formats/stored_tensor.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

constexpr std::int64_t max_npy_header_bytes = 1 << 20;

struct TypeCode {
  DType type;
  std::string_view sized;   ///< What NumPy writes.
  std::string_view letter;  ///< What it also reads.
};

constexpr std::array<TypeCode, standard_dtypes.size()> type_codes{{{DType::f16, "f2", "e"},
                                                                   {DType::bf16, "V2", "V2"},
                                                                   {DType::f32, "f4", "f"},
                                                                   {DType::f64, "f8", "d"},
                                                                   {DType::i8, "i1", "b"},
                                                                   {DType::i16, "i2", "h"},
                                                                   {DType::i32, "i4", "i"},
                                                                   {DType::i64, "i8", "q"},
                                                                   {DType::u8, "u1", "B"},
                                                                   {DType::u16, "u2", "H"},
                                                                   {DType::u32, "u4", "I"},
                                                                   {DType::u64, "u8", "Q"},
                                                                   {DType::boolean, "b1", "?"}}};

std::string_view unreadable_kind(std::string_view code) {
  switch (code.empty() ? ' ' : code.front()) {
    case 'O':
      return "pickled Python objects, which are never loaded; save a numeric array instead";
    case 'c':
      return "complex numbers; save the real and imaginary parts as floats";
    case 'S':
    case 'U':
      return "strings, not numbers";
    case 'M':
    case 'm':
      return "dates or times; save them with .astype('int64')";
    case 'V':
      return "opaque bytes; a void type is read only with 2 bytes, as bf16, or with 1, as a narrow type";
    default:
      return "a type that is not supported";
  }
}

/// Reads the Python dict of a header. Nothing that can be used nests, so neither does this.
class HeaderParser {
 public:
  HeaderParser(std::string_view text, const std::string& name) : rest_(text), name_(name) {}

  void parse(NpyHeader& header) {
    std::set<std::string_view> seen;
    expect("{");
    while (!take("}")) {
      const std::string_view key = string();
      if (!seen.insert(key).second) throw damaged(fmt::format("'{}' once only", printable(key)));
      expect(":");
      if (key == "descr") {
        descr(header);
      } else if (key == "fortran_order") {
        header.order.fortran = take("True");
        if (!header.order.fortran) expect("False");
      } else if (key == "shape") {
        header.info.shape = shape();
      } else {
        throw bad_input("{} has a damaged .npy header: unknown key '{}'", name_, printable(key));
      }
      if (!take(",") && !peek("}")) throw damaged("',' or '}'");
    }
    if (take("#")) {
      take_named_type(header);
    } else if (!rest_.empty()) {
      throw damaged("its end");
    }
    for (const std::string_view key : {"descr", "fortran_order", "shape"}) {
      if (!seen.contains(key)) throw bad_input("{} has a damaged .npy header: '{}' is missing", name_, key);
    }
  }

 private:
  [[nodiscard]] Error damaged(std::string_view wanted) const {
    return bad_input("{} has a damaged .npy header: expected {}, found \"{}\"", name_, wanted,
                     printable(rest_, 24));
  }

  // NumPy ignores a comment, so tensorop names a narrow type in one.
  void take_named_type(NpyHeader& header) {
    skip_spaces();
    const std::optional<DType> type = parse_dtype(rest_.substr(0, rest_.find_first_of(" \n")));
    if (!header.is_untyped || !type || !is_narrow(*type)) return;
    header.info.dtype = *type;
    header.is_untyped = false;
  }

  void skip_spaces() {
    while (!rest_.empty() && std::isspace(static_cast<unsigned char>(rest_.front())) != 0)
      rest_.remove_prefix(1);
  }

  bool peek(std::string_view token) {
    skip_spaces();
    return rest_.starts_with(token);
  }

  bool take(std::string_view token) {
    if (!peek(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) throw damaged(fmt::format("'{}'", token));
  }

  std::string_view string() {
    take("u");  // Python 2 marks text so.
    const std::size_t end = peek("'") || peek("\"") ? rest_.find(rest_.front(), 1) : std::string_view::npos;
    if (end == std::string_view::npos) throw damaged("a quoted string");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void descr(NpyHeader& header) {
    if (peek("["))
      throw bad_input("{} holds records (a structured array); save each field on its own", name_);
    const std::string_view text = string();
    const bool has_order = text.find_first_of("<>|=") == 0;
    const std::string_view code = text.substr(has_order ? 1 : 0);
    // Only NumPy's long names: our "i8" is a byte, where its "i8" is eight.
    std::optional<DType> type;
    if (code.size() > 3) type = parse_dtype(code);
    for (const TypeCode& known : type_codes) {
      if (code == known.sized || code == known.letter) type = known.type;
    }
    // As ml_dtypes saves them.
    header.is_untyped = code == "V1";
    if (header.is_untyped) type = DType::u8;
    if (code == "f1") type = DType::f8e5m2;
    if (!type) throw bad_input("{} has the type '{}': {}", name_, printable(text), unreadable_kind(code));
    header.info.dtype = *type;
    header.order.big_endian = text.starts_with('>') && size_of(*type) > 1;
  }

  Shape shape() {
    Shape extents;
    expect("(");
    while (!take(")")) {
      std::int64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc()) throw damaged("an extent below 2^63");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      extents.push_back(extent);
      take("L");  // Python 2's long integers.
      if (!take(",") && !peek(")")) throw damaged("',' or ')'");
    }
    return extents;
  }

  std::string_view rest_;
  const std::string& name_;
};

}  // namespace

NpyHeader read_npy_header(const std::function<std::string(std::int64_t)>& prefix, const std::string& name) {
  const auto header_bytes = [&](std::int64_t count) {
    std::string bytes = prefix(count);
    if (!bytes.starts_with(npy_magic)) throw bad_input("{} is not a .npy array", name);
    if (std::ssize(bytes) < count) {
      throw bad_input("{} is cut short by at least {} bytes: it ends inside its header", name,
                      count - std::ssize(bytes));
    }
    return bytes;
  };

  constexpr std::size_t length_offset = 8;
  NpyHeader header;
  const std::string start = header_bytes(length_offset);
  header.version = static_cast<unsigned char>(start[6]);
  if (header.version < 1 || header.version > 3 || start[7] != 0) {
    throw bad_input("{} has .npy format {}.{}; formats 1.0, 2.0 and 3.0 are supported", name, header.version,
                    static_cast<unsigned char>(start[7]));
  }
  const std::int64_t text_offset = header.version == 1 ? 10 : 12;
  std::uint32_t length = 0;
  std::memcpy(&length, header_bytes(text_offset).data() + length_offset, text_offset - length_offset);
  if (length > max_npy_header_bytes) {
    throw bad_input("{} claims a header of {} bytes; the limit is {}", name, length, max_npy_header_bytes);
  }
  header.data_offset = text_offset + length;
  const std::string bytes = header_bytes(header.data_offset);
  HeaderParser(std::string_view(bytes).substr(text_offset), name).parse(header);
  check_shape(header.info, name);
  return header;
}

TensorSource open_npy(const std::shared_ptr<InputFile>& file) {
  const NpyHeader header =
      read_npy_header([&](std::int64_t count) { return file->prefix(count); }, file->name());
  const std::int64_t present =
      file->size_up_to(header.data_offset + header.info.bytes() + 1) - header.data_offset;
  require_data(file->name(), header.info, present);
  TensorSource source{.name = file->name(),
                      .format = fmt::format("npy {}.0", header.version),
                      .info = header.info,
                      .order = header.order,
                      .is_untyped = header.is_untyped};
  if (present > header.info.bytes()) {
    source.warning = fmt::format("{} goes on after its {} array; as in NumPy, the rest is ignored",
                                 file->name(), describe(header.info));
  }
  return with_data(source, file, header.data_offset);
}

std::string npy_header(const TensorInfo& info) {
  const bool narrow = is_narrow(info.dtype);
  const std::string_view code =
      narrow ? "V1" : std::ranges::find(type_codes, info.dtype, &TypeCode::type)->sized;
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 size_of(info.dtype) == 1 && !narrow ? '|' : '<', code,
                                 fmt::join(info.shape, ", "), info.rank() == 1 ? "," : "");
  if (narrow) text += fmt::format(" # {}", name_of(info.dtype));
  // NumPy leaves room for the first extent to grow to 21 digits, and then always pads by 1 to 64 bytes.
  constexpr std::size_t growth_digits = 21;
  constexpr std::size_t alignment = 64;
  constexpr std::size_t text_offset = 10;
  if (info.rank() > 0) text.append(growth_digits - std::to_string(info.shape.front()).size(), ' ');
  text.append(alignment - (text_offset + text.size() + 1) % alignment, ' ');
  text += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size() & 0xff),
                                       static_cast<char>(text.size() >> 8)};
  return std::string(npy_magic) + version_and_length + text;
}

}  // namespace tensorop
