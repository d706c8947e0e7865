#include "io/formats/file_kind.hpp"

#include <algorithm>
#include <array>

#include "io/formats/npy.hpp"
#include "io/formats/shard_index.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

using namespace std::string_view_literals;

struct Foreign {
  std::string_view magic;
  std::string_view description;
};

constexpr std::string_view pickle =
    "a pickle, and pickled objects are never loaded; use numpy.save or safetensors";
constexpr std::string_view mangled =
    "a .npy that was damaged by being handled as text; copy it again in binary mode";

constexpr std::array<Foreign, 11> foreign_files{{
    {"\x80\x02", pickle},
    {"\x80\x03", pickle},
    {"\x80\x04", pickle},
    {"\x80\x05", pickle},
    {"\xef\xbf\xbdNUMPY", mangled},
    {"\xc2\x93NUMPY", mangled},
    {"\x1f\x8b", "compressed with gzip; read it as <(zcat FILE)"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd; read it as <(zstdcat FILE)"},
    {"\x89HDF", "an HDF5 file; save the dataset with numpy.save"},
    {"<!DOCTYPE", "a web page, as a failed download leaves"},
    {"<html", "a web page, as a failed download leaves"},
}};

}  // namespace

Error git_lfs_error(std::string_view name) {
  return bad_input("{} is a Git LFS pointer, not the data; run 'git lfs pull'", name);
}

std::optional<std::string_view> foreign_model_format(std::string_view start) {
  if (start.starts_with("GGUF")) return "a GGUF model";
  // FlatBuffers keeps a file's identifier behind one offset.
  const std::string_view identifier = start.substr(std::min<std::size_t>(start.size(), 4), 4);
  if (identifier == "TFL3") return "a TensorFlow Lite model";
  if (identifier == "ORTM") return "a model in ONNX Runtime's own .ort format";
  return std::nullopt;
}

bool is_onnx_name(const std::filesystem::path& path) {
  return fold_name(path.extension().string()) == ".onnx";
}

FileKind recognise(InputFile& file) {
  const std::string start = file.prefix(32);
  if (start.empty()) throw bad_input("{} is empty (0 bytes), where a tensor is needed", file.name());
  if (start.starts_with(npy_magic)) return FileKind::npy;
  if (start.starts_with("PK\x03\x04") || start.starts_with("PK\x05\x06")) return FileKind::npz;
  if (start.starts_with("\x89PNG")) return FileKind::png;
  const bool is_tensor_proto = fold_name(std::filesystem::path(file.name()).extension().string()) == ".pb";
  const bool is_protobuf = is_tensor_proto || is_onnx_name(file.name());
  // It has no magic: only a 64-bit length, and then JSON.
  if (!is_protobuf && start.size() > 8 && start.substr(6, 3) == "\0\0{"sv) return FileKind::safetensors;
  if (start.starts_with("\xff\xd8\xff")) return FileKind::jpeg;

  if (start.starts_with(git_lfs_magic)) throw git_lfs_error(file.name());
  if (npy_magic.starts_with(start))
    throw bad_input("{} is cut short: it ends inside its .npy header", file.name());
  for (const Foreign& foreign : foreign_files) {
    if (start.starts_with(foreign.magic)) throw bad_input("{} is {}", file.name(), foreign.description);
  }
  if (const auto format = foreign_model_format(start))
    throw bad_input("{} is {}, which tensorop does not read; save the tensor as .npy or safetensors",
                    file.name(), *format);
  if (is_shard_index_name(file.name())) return FileKind::shard_index;
  if (is_protobuf) return is_tensor_proto ? FileKind::onnx_tensor : FileKind::onnx_model;
  const bool text =
      std::ranges::all_of(start, [](char c) { return (c >= ' ' && c <= '~') || (c >= '\t' && c <= '\r'); });
  throw bad_input("{} is not a .npy, .npz, safetensors, PNG or JPEG file; {}", file.name(),
                  text ? fmt::format("it is text that starts \"{}\"", printable(start))
                       : fmt::format("for bare data, write raw:TYPE:SHAPE:{}", file.name()));
}

}  // namespace tensorop
