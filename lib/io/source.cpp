#include "io/source.hpp"

#include <algorithm>
#include <variant>

#include "io/archive_cache.hpp"
#include "io/formats/file_kind.hpp"
#include "io/formats/fortran_order.hpp"
#include "io/formats/inline_tensor.hpp"
#include "io/formats/jpeg.hpp"
#include "io/formats/literal.hpp"
#include "io/formats/npy.hpp"
#include "io/formats/onnx_tensor.hpp"
#include "io/formats/png.hpp"
#include "io/formats/random_tensor.hpp"
#include "io/formats/shard_index.hpp"
#include "io/formats/stored_tensor.hpp"
#include "io/named_archive.hpp"
#include "io/text/element_text.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t longest_path = 4096;

/// A source's text, taken apart.
struct Address {
  enum class Kind { none, random, inline_json, literal, raw, file } kind = Kind::file;
  fs::path path;
  std::optional<std::string> key;
  std::optional<DType> type;  ///< The narrow one that it starts with.
};

fs::path resolve(std::string_view name, const fs::path& folder) {
  return name == "-" || name.empty() ? fs::path(name) : folder / name;
}

bool is_file(const fs::path& path) {
  std::error_code error;
  return fs::exists(path, error) && !fs::is_directory(path, error);
}

Address parse_address(std::string_view text, const fs::path& folder) {
  if (text.starts_with("rand:")) return {.kind = Address::Kind::random};
  if (text.starts_with("raw:")) {
    const auto fields = split_fields(text, 4);
    const std::string_view name = fields.size() == 4 ? fields[3] : "";
    return {Address::Kind::raw, resolve(name, folder)};
  }
  Address address{.path = resolve(text, folder)};
  if (is_file(address.path)) return address;
  const std::vector<std::string_view> typed = split_fields(text, 2);
  if (const auto type = parse_dtype(typed[0]); type && is_narrow(*type) && typed.size() == 2) {
    address = parse_address(typed[1].substr(0, longest_path), folder);
    address.type = type;
    if (address.kind == Address::Kind::file) return address;
    throw bad_input("{}: only a file's name may follow the type", printable(text, 200));
  }
  if (text == absent_input) return {.kind = Address::Kind::none};
  if (is_literal(text)) return {.kind = Address::Kind::literal};
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first != std::string_view::npos && text[first] == '{') return {.kind = Address::Kind::inline_json};

  // Both a path and a key may hold colons, so the longest path that exists wins.
  for (auto colon = text.find(':'); colon < longest_path; colon = text.find(':', colon + 1)) {
    const std::string_view name = text.substr(0, colon);
    const bool looks_right = !address.key && (name.ends_with(".npz") || name.ends_with(".safetensors") ||
                                              name.ends_with(".onnx") || is_shard_index_name(name));
    if (looks_right || is_file(resolve(name, folder))) {
      address = {.path = resolve(name, folder), .key = std::string(text.substr(colon + 1))};
    }
  }
  return address;
}

TensorSource open_raw(const std::string& text, const Address& address) {
  const std::string what = printable(text, 200);
  if (address.path.empty())
    throw bad_input("{}: write raw:TYPE:SHAPE:FILE, such as raw:f32:2x3:dump.bin", what);
  const auto fields = split_fields(text, 4);
  return open_raw_file(address.path, parse_info(fields[1], fields[2], what));
}

using SharedArchive = std::shared_ptr<const NamedArchive>;

std::variant<TensorSource, SharedArchive> open_file(const fs::path& path, ArchiveCache* archives) {
  // Taken before the file is read, so that a change in between shows the next time.
  const auto version = archives != nullptr && path != "-" ? version_of(path) : std::nullopt;
  if (SharedArchive kept = version ? archives->find(path, *version) : nullptr) return kept;

  const auto file = std::make_shared<InputFile>(path);
  const FileKind kind = recognise(*file);
  if (kind == FileKind::npy) return open_npy(file);
  if (kind == FileKind::png) return open_png(file);
  if (kind == FileKind::jpeg) return open_jpeg(file);
  if (kind == FileKind::onnx_tensor) return open_onnx_tensor(file);
  auto* const open_archive = kind == FileKind::npz           ? open_npz
                             : kind == FileKind::safetensors ? open_safetensors
                             : kind == FileKind::shard_index ? open_shard_index
                                                             : open_onnx_initializers;
  auto archive = std::make_shared<const NamedArchive>(open_archive(file), file->name());
  if (version) archives->keep(path, *version, archive);
  return archive;
}

/// One tensor, or an archive in which no member was named.
std::variant<TensorSource, SharedArchive> open_any(const std::string& text, const SourceContext& context) {
  if (text.empty()) throw bad_input("the name of a tensor is empty");
  const Address address = parse_address(text, context.folder);
  if (address.kind == Address::Kind::none) throw bad_input("'none' stands only for an optional input");
  if (address.kind == Address::Kind::random) return open_random(text, context.seed, context.position);
  if (address.kind == Address::Kind::inline_json) return open_inline(text);
  if (address.kind == Address::Kind::literal) return open_literal(text, context.literal_type);
  if (address.kind == Address::Kind::raw) return open_raw(text, address);

  auto opened = open_file(address.path, context.archives);
  const auto* archive = std::get_if<SharedArchive>(&opened);
  if (!address.key && !address.type) return opened;
  if (address.key && archive == nullptr) {
    throw bad_input("{} holds a single tensor, so it has no member '{}'", std::get<TensorSource>(opened).name,
                    printable(*address.key));
  }
  TensorSource source = adopting(
      archive != nullptr ? (*archive)->select(address.key) : std::get<TensorSource>(opened), address.type);
  if (address.type.value_or(source.info.dtype) == source.info.dtype) return source;
  throw bad_input("{} is {}, and not {}", source.name, describe(source.info), name_of(*address.type));
}

/// Elements of a narrow type whose spare bits may be set.
class MaskedElements final : public Store {
 public:
  MaskedElements(std::shared_ptr<const Store> bytes, DType type) : bytes_(std::move(bytes)), type_(type) {}

  void read(std::int64_t offset, std::span<std::byte> bytes) const override {
    bytes_->read(offset, bytes);
    make_native(type_, false, bytes);
  }

 private:
  std::shared_ptr<const Store> bytes_;
  DType type_;
};

}  // namespace

TensorSource open_source(const std::string& text, const SourceContext& context) {
  auto opened = open_any(text, context);
  const auto* archive = std::get_if<SharedArchive>(&opened);
  return with_known_type(
      archive != nullptr ? (*archive)->select(std::nullopt) : std::get<TensorSource>(std::move(opened)),
      context.literal_type);
}

TensorSource open_raw_file(const fs::path& path, const TensorInfo& info) {
  const auto file = std::make_shared<InputFile>(path);
  require_data(file->name(), info, file->size_up_to(info.bytes() + 1));
  if (file->size_so_far() > info.bytes()) {
    throw bad_input("{} is too long for {}, which takes {} bytes: it has {}{}", file->name(), describe(info),
                    info.bytes(), file->size_is_known() ? "" : "at least ", file->size_so_far());
  }
  return with_data({.name = file->name(), .format = "raw", .info = info}, file, 0);
}

TensorSource adopting(TensorSource source, std::optional<DType> expected) {
  if (!source.is_untyped || !expected || !is_narrow(*expected)) return source;
  source.is_untyped = false;
  source.info.dtype = *expected;
  source.load = [load = source.load, type = *expected] { return to_native(load().retyped(type), {}); };
  if (source.elements) source.elements = std::make_shared<MaskedElements>(source.elements, *expected);
  source.unpack = nullptr;
  return source;
}

TensorSource with_known_type(TensorSource source, std::optional<DType> expected) {
  source = adopting(std::move(source), expected);
  if (!source.is_untyped) return source;
  throw bad_input("{0} holds a narrow type, and does not say which; name it, as in f8e4m3fn:{0}",
                  source.name);
}

TensorSource open_input(const std::string& text, const SourceContext& context) {
  if (parse_address(text, context.folder).kind != Address::Kind::none) return open_source(text, context);
  return {.name = text, .format = text, .info = TensorInfo::none(), .load = [] {
            return Tensor(TensorInfo::none());
          }};
}

bool names_a_literal(const std::string& text, const fs::path& folder) {
  return parse_address(text, folder).kind == Address::Kind::literal;
}

TensorReader open_reader(const TensorSource& source, Spool& spool) {
  const std::int64_t bytes = source.info.bytes();
  const bool reordered = needs_reordering(source.info, source.order.fortran);
  if (source.elements && !reordered) return {source.info, source.elements};
  if ((!source.elements && !source.unpack) || spool.take(reordered ? 2 * bytes : bytes)) return source.load();

  std::shared_ptr<const Store> stored = source.elements;
  if (!stored) {
    const std::shared_ptr<Store> unpacked = spool.make(bytes);
    source.unpack(*unpacked);
    stored = unpacked;
  }
  if (!reordered) return {source.info, stored};
  const std::shared_ptr<Store> in_order = spool.make(bytes);
  copy_in_c_order(source.info, *stored, *in_order);
  return {source.info, in_order};
}

SourceListing list_sources(const std::string& text, const SourceContext& context) {
  auto opened = open_any(text, context);
  if (auto* single = std::get_if<TensorSource>(&opened)) return {.entries = {{.source = std::move(*single)}}};
  const SharedArchive& archive = std::get<SharedArchive>(opened);
  SourceListing listing{.archive_format = archive->format()};
  for (std::size_t i = 0; i < archive->keys().size(); ++i) {
    SourceListing::Entry& entry = listing.entries.emplace_back();
    entry.key = archive->keys()[i];
    try {
      entry.source = archive->member(i);
    } catch (const Error& error) {
      entry.error = error.what();
    }
  }
  return listing;
}

std::optional<fs::path> source_file(const std::string& text, const fs::path& folder) {
  const Address address = parse_address(text, folder);
  return address.path.empty() ? std::nullopt : std::optional(address.path);
}

}  // namespace tensorop
