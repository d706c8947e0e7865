#include "io/data_files.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "io/files/file_identity.hpp"
#include "io/files/mapped_file.hpp"
#include "io/formats/file_kind.hpp"
#include "io/formats/protobuf.hpp"
#include "io/formats/shard_index.hpp"

namespace tensorop {
namespace {

enum class Proto { model, training, function, graph, node, attribute, sparse_tensor, tensor, external_entry };

struct Nesting {
  Proto outer;
  std::uint32_t field;
  Proto inner;
};

// Every way in onnx.proto from a model to a tensor's external_data.
constexpr std::array<Nesting, 20> nestings{{
    {Proto::model, 7, Proto::graph},
    {Proto::model, 20, Proto::training},
    {Proto::model, 25, Proto::function},
    {Proto::training, 1, Proto::graph},
    {Proto::training, 2, Proto::graph},
    {Proto::function, 7, Proto::node},
    {Proto::function, 11, Proto::attribute},
    {Proto::graph, 1, Proto::node},
    {Proto::graph, 5, Proto::tensor},
    {Proto::graph, 15, Proto::sparse_tensor},
    {Proto::node, 5, Proto::attribute},
    {Proto::attribute, 5, Proto::tensor},
    {Proto::attribute, 6, Proto::graph},
    {Proto::attribute, 10, Proto::tensor},
    {Proto::attribute, 11, Proto::graph},
    {Proto::attribute, 22, Proto::sparse_tensor},
    {Proto::attribute, 23, Proto::sparse_tensor},
    {Proto::sparse_tensor, 1, Proto::tensor},
    {Proto::sparse_tensor, 2, Proto::tensor},
    {Proto::tensor, 13, Proto::external_entry},
}};

void find_locations(const MappedFile& file, Proto root, std::set<std::string>& locations) {
  std::vector<std::pair<Proto, std::string_view>> pending{{root, file.bytes()}};
  while (!pending.empty()) {
    const Proto proto = pending.back().first;
    const std::string_view message = pending.back().second;
    pending.pop_back();
    std::string_view key;
    std::string_view value;
    for_each_field(message, file.name(), [&](Field& field) {
      if (proto == Proto::external_entry && field.number() == 1) key = field.bytes();
      if (proto == Proto::external_entry && field.number() == 2) value = field.bytes();
      for (const Nesting& nesting : nestings) {
        if (nesting.outer == proto && nesting.field == field.number())
          pending.emplace_back(nesting.inner, field.bytes());
      }
    });
    if (key == "location") locations.emplace(value);
  }
}

}  // namespace

std::vector<std::filesystem::path> data_files_of(const std::filesystem::path& file) {
  // A pipe can be read only once.
  if (file == "-" || !version_of(file)) return {};
  std::set<std::string> locations;
  try {
    const auto opened = std::make_shared<InputFile>(file);
    const FileKind kind = recognise(*opened);
    if (kind == FileKind::shard_index) return shards_of(file);
    if (kind != FileKind::onnx_model && kind != FileKind::onnx_tensor) return {};
    find_locations(MappedFile(opened), kind == FileKind::onnx_model ? Proto::model : Proto::tensor,
                   locations);
  } catch (const Error& error) {
    // Whoever reads the file reports the damage. It may also be no tensor file at all.
    if (error.code() != ExitCode::bad_input) throw;
  }
  std::vector<std::filesystem::path> files;
  files.reserve(locations.size());
  for (const std::string& location : locations)
    files.push_back(file.parent_path() / std::filesystem::path(location).lexically_normal());
  return files;
}

}  // namespace tensorop
