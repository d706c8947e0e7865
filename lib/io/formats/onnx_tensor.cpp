#include "io/formats/onnx_tensor.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "io/formats/file_kind.hpp"
#include "io/formats/protobuf.hpp"
#include "io/formats/stored_tensor.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

namespace fs = std::filesystem;

// A few bytes can ask for this much, so it is bounded as a model's own size is.
constexpr std::int64_t max_sparse_bytes = std::int64_t{2} << 30;

TensorField field_of(DType type) {
  if (type == DType::f32) return float_data_field;
  if (type == DType::f64) return double_data_field;
  if (type == DType::i64) return int64_data_field;
  return type == DType::u32 || type == DType::u64 ? uint64_data_field : int32_data_field;
}

template <typename Use>
void for_each_typed_value(std::string_view message, DType type, const std::string& what, const Use& use) {
  for_each_field(message, what, [&](Field& field) {
    if (field.number() != field_of(type)) return;
    if (type == DType::f32) return field.each_fixed32(use);
    if (type == DType::f64) return field.each_fixed64(use);
    field.each_integer([&](std::int64_t value) {
      for (int bit = 0; bit < 8; bit += width_of(type)) use(static_cast<Bits>(value) >> bit);
    });
  });
}

TensorSource with_typed_data(TensorSource source, const std::shared_ptr<const MappedFile>& file,
                             std::string_view message) {
  std::int64_t count = 0;
  for_each_typed_value(message, source.info.dtype, source.name, [&](Bits) { ++count; });
  const int per_byte = std::max(8 / width_of(source.info.dtype), 1);
  if (count != (source.info.elements() + per_byte - 1) / per_byte * per_byte) {
    throw bad_input("{} is damaged: {} has {} elements, and {} are there", source.name, describe(source.info),
                    source.info.elements(), count);
  }
  // The file is captured to keep `message` mapped.
  source.load = [file, message, count, info = source.info, name = source.name] {
    Tensor tensor(info);
    std::int64_t next = 0;
    for_each_typed_value(message, info.dtype, name, [&](Bits bits) {
      if (next == count) throw bad_input("{} changed while it was being read", file->name());
      if (next < tensor.elements())
        tensor.set_bits(next, info.dtype == DType::boolean ? static_cast<Bits>(bits != 0) : bits);
      ++next;
    });
    return tensor;
  };
  return source;
}

bool lies_in(const fs::path& file, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

Tensor densified(const TensorInfo& info, const Tensor& values, const Tensor& indices,
                 const std::string& what) {
  Tensor dense(info);
  std::ranges::fill(dense.bytes(), std::byte{0});
  const Shape extents = indices.info().rank() == 1 ? Shape{info.elements()} : info.shape;
  for (std::int64_t value = 0, next = 0; value < values.elements(); ++value) {
    std::int64_t flat = 0;
    for (const std::int64_t extent : extents) {
      const std::int64_t index = to_signed(indices.dtype(), indices.bits(next++));
      if (index < 0 || index >= extent)
        throw bad_input("{} is damaged: the index {} lies outside {}", what, index, describe(info));
      flat = flat * extent + index;
    }
    dense.set_bits(flat, values.bits(value));
  }
  return dense;
}

TensorSource require_supported(OnnxTensor tensor) {
  if (tensor.unsupported.empty()) return std::move(tensor.source);
  throw bad_input("{} has the type {}, which is not supported", tensor.source.name, tensor.unsupported);
}

}  // namespace

std::string onnx_type_name(std::int64_t number) {
  constexpr std::array names{"UNDEFINED",      "FLOAT",    "UINT8",        "INT8",           "UINT16",
                             "INT16",          "INT32",    "INT64",        "STRING",         "BOOL",
                             "FLOAT16",        "DOUBLE",   "UINT32",       "UINT64",         "COMPLEX64",
                             "COMPLEX128",     "BFLOAT16", "FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2",
                             "FLOAT8E5M2FNUZ", "UINT4",    "INT4",         "FLOAT4E2M1",     "FLOAT8E8M0",
                             "UINT2",          "INT2"};
  return number >= 0 && number < std::ssize(names) ? names.at(number) : fmt::format("number {}", number);
}

struct OnnxFile::Header {
  std::string_view key;
  std::int64_t type = 0;
  Shape shape;
  std::optional<std::string_view> raw;
  bool is_external = false;
  std::map<std::string_view, std::string_view> external;

  Header(std::string_view message, const std::string& what) {
    for_each_field(message, what, [&](Field& field) {
      switch (field.number()) {
        case dims_field:
          return field.each_integer([&](std::int64_t extent) { shape.push_back(extent); });
        case data_type_field:
          type = field.integer();
          return;
        case name_field:
          key = field.bytes();
          return;
        case raw_data_field:
          raw = field.bytes();
          return;
        case data_location_field:
          is_external = field.integer() == 1;
          return;
        case external_data_field:
          return add_external(field.bytes(), what);
        default:
          return;
      }
    });
  }

  void add_external(std::string_view entry, const std::string& what) {
    std::array<std::string_view, 2> pair;
    for_each_field(entry, what, [&](Field& field) {
      if (field.number() <= pair.size()) pair.at(field.number() - 1) = field.bytes();
    });
    external[pair[0]] = pair[1];
  }

  [[nodiscard]] std::int64_t external_count(std::string_view name, const std::string& what) const {
    if (!external.contains(name)) return 0;
    const auto count = parse_number<std::int64_t>(external.at(name));
    if (count && *count >= 0) return *count;
    throw bad_input("{} is damaged: its external data's {} is '{}'", what, name,
                    printable(external.at(name)));
  }
};

OnnxFile::OnnxFile(std::shared_ptr<InputFile> file)
    : mapped_(std::make_shared<MappedFile>(std::move(file))) {}

std::vector<fs::path> OnnxFile::files() const {
  std::vector<fs::path> paths{name()};
  for (const auto& [path, file] : external_) paths.push_back(path);
  return paths;
}

void OnnxFile::substitute(const std::string& location, const fs::path& file) {
  external_[fs::path(name()).parent_path() / location] = std::make_shared<InputFile>(file);
}

std::shared_ptr<InputFile> OnnxFile::open_beside(std::string_view location, const std::string& what) {
  const fs::path relative = fs::path(location).lexically_normal();
  const auto outside = [&] {
    return bad_input("{} names the external data '{}'; wanted a file within the model's folder", what,
                     printable(location, 200));
  };
  if (relative.empty() || relative.is_absolute() || *relative.begin() == ".." ||
      location.find('\0') != std::string_view::npos)
    throw outside();
  const fs::path path = fs::path(name()).parent_path() / relative;
  if (external_.contains(path)) return external_[path];

  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  if (error) {
    throw bad_input("{} needs the external data {}: {}", what, printable(path.string(), 400),
                    error.message());
  }
  // In a download cache the model and its data are both links into one other folder.
  const bool inside = lies_in(real, fs::canonical(fs::absolute(name()).parent_path(), error)) ||
                      real.parent_path() == fs::canonical(name(), error).parent_path();
  if (!inside || !fs::is_regular_file(real, error)) throw outside();
  const auto file = std::make_shared<InputFile>(fs::path(".") / path);
  if (file->prefix(std::ssize(git_lfs_magic)) == git_lfs_magic) throw git_lfs_error(path.string());
  return external_[path] = file;
}

TensorSource OnnxFile::external_data(TensorSource source, const Header& header) {
  const auto location = header.external.find("location");
  const auto file = open_beside(location == header.external.end() ? "" : location->second, source.name);
  const std::int64_t offset = header.external_count("offset", source.name);
  const std::int64_t length = header.external_count("length", source.name);
  if (length != 0 && length != source.info.packed_bytes()) {
    throw bad_input("{} is damaged: {} takes {} bytes, but its external data's length is {}", source.name,
                    describe(source.info), source.info.packed_bytes(), length);
  }
  require_data(fmt::format("{}, in {},", source.name, printable(location->second, 200)),
               as_packed(source.info), std::max<std::int64_t>(file->size() - offset, 0));
  source.format = "onnx, external";
  return with_packed_data(std::move(source), file, std::min(offset, file->size()));
}

OnnxTensor OnnxFile::tensor(std::string_view message, const std::string& what) {
  const Header header(message, what);
  OnnxTensor tensor{std::string(header.key), {.name = what, .format = "onnx"}, "", message};
  const std::optional<DType> type = from_onnx_type(header.type);
  if (header.type == 0) throw bad_input("{} is damaged, or is no ONNX tensor: it has no type", what);
  if (!type) {
    tensor.unsupported = onnx_type_name(header.type);
    return tensor;
  }
  TensorSource& source = tensor.source;
  source.info = {*type, header.shape};
  check_shape(source.info, what);
  if (header.is_external) {
    source = external_data(source, header);
  } else if (header.raw && !header.raw->empty()) {
    if (std::ssize(*header.raw) != source.info.packed_bytes()) {
      throw bad_input("{} is damaged: {} takes {} bytes, and {} are there", what, describe(source.info),
                      source.info.packed_bytes(), header.raw->size());
    }
    source = with_packed_data(source, mapped_->file(), header.raw->data() - bytes().data());
  } else {
    source = with_typed_data(source, mapped_, message);
  }
  return tensor;
}

OnnxTensor OnnxFile::sparse_tensor(std::string_view message, const std::string& what) {
  std::array<std::string_view, 2> parts;
  Shape shape;
  for_each_field(message, what, [&](Field& field) {
    if (field.number() <= parts.size()) parts.at(field.number() - 1) = field.bytes();
    if (field.number() == 3) field.each_integer([&](std::int64_t extent) { shape.push_back(extent); });
  });
  OnnxTensor dense = tensor(parts[0], what);
  dense.message = {};
  if (!dense.unsupported.empty()) return dense;
  const TensorSource values = dense.source;
  const TensorSource indices = require_supported(tensor(parts[1], what));
  const TensorInfo info{values.info.dtype, shape};
  check_shape(info, what);
  if (info.bytes() > max_sparse_bytes) {
    throw bad_input("{} is a sparse {}, which takes {}; the limit is {}", what, describe(info),
                    format_bytes(info.bytes()), format_bytes(max_sparse_bytes));
  }
  const std::int64_t count = values.info.elements();
  if (!is_signed_integer(indices.info.dtype) ||
      (indices.info.shape != Shape{count} && indices.info.shape != Shape{count, info.rank()})) {
    throw bad_input("{} is damaged: its indices are {}, for {} values of {}", what, describe(indices.info),
                    count, describe(info));
  }
  dense.source = {.name = what, .format = "onnx, sparse", .info = info, .load = [=] {
                    return densified(info, values.load(), indices.load(), what);
                  }};
  return dense;
}

std::string_view onnx_tensor_key(std::string_view message, bool sparse, std::string_view what) {
  std::string_view key;
  for_each_field(message, what, [&](Field& field) {
    if (sparse && field.number() == 1) key = onnx_tensor_key(field.bytes(), false, what);
    if (!sparse && field.number() == name_field) key = field.bytes();
  });
  return key;
}

TensorSource open_onnx_tensor(const std::shared_ptr<InputFile>& file) {
  OnnxFile onnx(file);
  return require_supported(onnx.tensor(onnx.bytes(), onnx.name()));
}

std::optional<std::vector<TensorSource>> open_onnx_sequence(const std::shared_ptr<InputFile>& file,
                                                            bool is_optional) {
  // Both messages have these fields.
  constexpr std::uint32_t tensor_field = 3;
  constexpr std::uint32_t sequence_field = 5;
  OnnxFile onnx(file);
  std::vector<TensorSource> tensors;
  bool has_value = !is_optional;
  const auto add_tensor = [&](Field& field) {
    if (field.number() > tensor_field) throw bad_input("{} is no sequence of tensors", onnx.name());
    if (field.number() != tensor_field) return;
    const std::string what = fmt::format("{}, element {}", onnx.name(), tensors.size());
    tensors.push_back(require_supported(onnx.tensor(field.bytes(), what)));
  };
  for_each_field(onnx.bytes(), onnx.name(), [&](Field& field) {
    has_value = has_value || field.number() >= tensor_field;
    if (is_optional && field.number() == sequence_field)
      return for_each_field(field.bytes(), onnx.name(), add_tensor);
    add_tensor(field);
  });
  return has_value ? std::optional(std::move(tensors)) : std::nullopt;
}

Archive open_onnx_initializers(const std::shared_ptr<InputFile>& file) {
  struct Initializers {
    explicit Initializers(const std::shared_ptr<InputFile>& from) : onnx(from) {}
    OnnxFile onnx;
    std::vector<std::pair<std::string_view, bool>> messages;  // Each with whether it is sparse.
    std::mutex mutex;
  };
  const auto all = std::make_shared<Initializers>(file);
  Archive archive{.format = "onnx"};
  for_each_field(all->onnx.bytes(), file->name(), [&](Field& graph) {
    if (graph.number() != 7) return;
    for_each_field(graph.bytes(), file->name(), [&](Field& field) {
      if (field.number() != 5 && field.number() != 15) return;
      const auto& [message, sparse] = all->messages.emplace_back(field.bytes(), field.number() == 15);
      archive.keys.emplace_back(onnx_tensor_key(message, sparse, file->name()));
    });
  });
  archive.open = [all](std::size_t index, const std::string& name) {
    const std::scoped_lock lock(all->mutex);
    const auto& [message, sparse] = all->messages.at(index);
    return require_supported(sparse ? all->onnx.sparse_tensor(message, name)
                                    : all->onnx.tensor(message, name));
  };
  return archive;
}

}  // namespace tensorop
