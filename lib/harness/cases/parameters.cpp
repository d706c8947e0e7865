#include "harness/cases/parameters.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "io/formats/inline_tensor.hpp"
#include "io/source.hpp"
#include "io/text/json_text.hpp"
#include "ops/group/group.hpp"
#include "ops/registry.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t max_parameter_elements = 1 << 16;

/// Also takes in what "$(cat p.json)" may start with: a byte-order mark, or a comment.
bool is_json(std::string_view argument) {
  const std::size_t brace = argument.find('{');
  return brace != std::string_view::npos && brace < argument.find('=');
}

/// "begin.npy" for "@begin.npy".
std::optional<std::string> tensor_named(const Json& value) {
  if (!value.is_string() || !value.get_ref<const std::string&>().starts_with('@')) return std::nullopt;
  return value.get<std::string>().substr(1);
}

Json tensor_value(const TensorSource& source) {
  const TensorInfo& info = source.info;
  // Flattening a table would guess at an order: TensorFlow's paddings are the transpose of ONNX's pads.
  const auto long_axes = std::ranges::count_if(info.shape, [](std::int64_t extent) { return extent != 1; });
  if (long_axes > 1 || info.elements() > max_parameter_elements) {
    throw bad_input("{} is {}; wanted a scalar, or one axis of at most {} values", source.name,
                    describe(info), max_parameter_elements);
  }
  const Tensor tensor = source.load();
  if (info.rank() == 0) return element_json(info.dtype, tensor.bits(0));
  Json list = Json::array();
  for (std::int64_t i = 0; i < info.elements(); ++i) list.push_back(element_json(info.dtype, tensor.bits(i)));
  return list;
}

Json key_and_value(const OperatorSchema& schema, const std::string& argument) {
  const std::size_t equals = argument.find('=');
  if (equals == std::string::npos || equals == 0) {
    const std::string text = printable(argument);
    throw bad_input("-p '{}' is none of key=value, a JSON object and @file.json{}", text,
                    argument.ends_with(".json") ? fmt::format("; did you mean -p @{}?", text) : "");
  }
  const std::string key = argument.substr(0, argument.substr(0, equals).find_last_not_of(' ') + 1);
  return Json::object({{key, parse_param(schema, key, std::string_view(argument).substr(equals + 1))}});
}

}  // namespace

Json load_parameters(const OperatorSchema& schema, std::span<const std::string> arguments,
                     const fs::path& folder, std::vector<fs::path>& files, ArchiveCache* archives) {
  Json params = Json::object();
  std::map<std::string, fs::path> folder_of;
  for (const std::string& argument : arguments) {
    Json layer;
    fs::path layer_folder = folder;
    if (argument.starts_with('@')) {
      const fs::path& file = files.emplace_back(folder / argument.substr(1));
      layer = read_json_file(file);
      if (!layer.is_object())
        throw bad_input("{} holds {}; wanted a JSON object of parameters", file.string(), brief_json(layer));
      // A pipe, as from <(...), has no folder of its own.
      if (fs::is_regular_file(file) && !file.string().starts_with("/dev/")) layer_folder = file.parent_path();
    } else if (is_json(argument)) {
      layer = parse_json(argument, "-p");
      if (!layer.is_object())
        throw bad_input("-p is {}; wanted a JSON object of parameters", brief_json(layer));
    } else {
      layer = key_and_value(schema, argument);
    }
    for (const auto& item : layer.items()) {
      const std::string name = item.key() == group_param ? item.key() : find_param(schema, item.key()).name;
      params[name] = item.value();
      folder_of[name] = layer_folder;
    }
  }

  for (const auto& [name, base] : folder_of) {
    const auto text = tensor_named(params[name]);
    if (!text) continue;
    if (const auto file = source_file(*text, base)) files.push_back(*file);
    try {
      params[name] = tensor_value(open_source(*text, {.folder = base, .archives = archives}));
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("parameter '{}': {}", name, error.what()));
    }
  }
  return params;
}

std::vector<fs::path> parameter_files(std::span<const std::string> arguments, const fs::path& folder) {
  std::vector<fs::path> files;
  const auto add = [&](const Json& value) {
    const auto text = tensor_named(value);
    if (const auto file = text ? source_file(*text, folder) : std::nullopt) files.push_back(*file);
  };
  for (const std::string& argument : arguments) {
    if (argument.starts_with('@')) {
      files.push_back(folder / argument.substr(1));
    } else if (is_json(argument)) {
      for (const Json& value : parse_json(argument, "-p")) add(value);
    } else {
      add(argument.substr(argument.find('=') + 1));
    }
  }
  return files;
}

}  // namespace tensorop
