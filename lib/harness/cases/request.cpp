#include "harness/cases/request.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

#include "harness/cases/parameters.hpp"
#include "ops/registry.hpp"

namespace tensorop {

Request request_from_words(std::string_view call, int outputs, std::uint64_t seed) {
  Request request{.seed = seed, .outputs = outputs};
  std::istringstream words{std::string(call)};
  words >> request.op;
  for (std::string word; words >> word;)
    (word.starts_with("rand:") ? request.inputs : request.params).push_back(word);
  return request;
}

OpenRequest open_request(const Request& request) {
  const OperatorSchema& schema = find_operator(request.op);
  OpenRequest opened;
  opened.given_params =
      std::make_shared<const Json>(load_parameters(schema, request.params, request.folder, opened.files));
  std::vector<TensorInfo> infos;
  for (const std::string& input : request.inputs) {
    const SourceContext context{request.folder, request.seed, static_cast<int>(infos.size())};
    infos.push_back(opened.sources.emplace_back(open_source(input, context)).info);
    if (const auto file = source_file(input, request.folder)) opened.files.push_back(*file);
  }
  opened.operation = configure(schema, *opened.given_params, infos, request.outputs);
  return opened;
}

std::vector<std::filesystem::path> files_named(const Request& request) {
  std::vector<std::filesystem::path> files = parameter_files(request.params, request.folder);
  for (const std::string& input : request.inputs) {
    if (const auto file = source_file(input, request.folder)) files.push_back(*file);
  }
  return files;
}

std::vector<Tensor> load_inputs(const OpenRequest& request) {
  // The small inputs come first, so that a bad index is refused before gigabytes are read.
  std::vector<Tensor> inputs = load_value_inputs(request);
  const std::vector<int>& loaded = request.operation.value_inputs;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (std::ranges::find(loaded, i) == loaded.end()) inputs[i] = request.sources[i].load();
  }
  return inputs;
}

std::vector<Tensor> load_value_inputs(const OpenRequest& request) {
  std::vector<Tensor> inputs(request.sources.size());
  for (const int index : request.operation.value_inputs) inputs[index] = request.sources[index].load();
  request.operation.check_values(inputs);
  return inputs;
}

}  // namespace tensorop
