#include "harness/cases/request.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

#include "harness/cases/literal_types.hpp"
#include "harness/cases/parameters.hpp"
#include "io/archive_writer.hpp"
#include "io/formats/literal.hpp"
#include "ops/registry.hpp"
#include "runtime/preconditions.hpp"

namespace tensorop {
namespace {

std::vector<TensorSource> drawn_again(Request request, std::vector<TensorSource> sources) {
  ++request.seed;
  bool any = false;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (sources[i].format != "rand") continue;
    sources[i] = open_input(request.inputs[i], request.context(i));
    any = true;
  }
  return any ? sources : std::vector<TensorSource>();
}

void add_optional_outputs(const Request& request, std::span<const TensorInfo> inputs, OpenRequest& opened) {
  const OperatorSchema& schema = find_operator(request.op);
  for (auto count = std::ssize(schema.outputs); count > std::ssize(opened.operation.outputs); --count) {
    try {
      opened.operation =
          configure(schema, *opened.given_params, inputs, static_cast<int>(count), request.seed);
    } catch (const Error& error) {
      if (error.code() != ExitCode::bad_input) throw;
    }
  }
}

}  // namespace

std::vector<Request> steps_of(const Request& request) {
  Request shared = request;
  shared.then.clear();
  shared.outputs = 0;
  shared.wants_all_outputs = false;
  std::vector<Request> steps{shared};
  for (const Request& later : request.then) {
    Request& step = steps.emplace_back(shared);
    step.op = later.op;
    step.params = later.params;
    step.inputs = later.inputs;
  }
  steps.back().outputs = request.outputs;
  steps.back().wants_all_outputs = request.wants_all_outputs;
  return steps;
}

Request request_from_words(std::string_view call, int outputs, std::uint64_t seed) {
  Request request{.seed = seed, .outputs = outputs};
  std::istringstream words{std::string(call)};
  words >> request.op;
  Request* step = &request;
  for (std::string word; words >> word;) {
    if (word == "--then") {
      step = &request.then.emplace_back();
      words >> step->op;
    } else {
      (word.starts_with("rand:") || word == absent_input ? step->inputs : step->params).push_back(word);
    }
  }
  return request;
}

OpenRequest open_request(const Request& request, const std::optional<TensorSource>& first) {
  const OperatorSchema& schema = find_operator(request.op);
  OpenRequest opened;
  opened.given_params = std::make_shared<const Json>(
      load_parameters(schema, request.params, request.folder, opened.files, request.archives.get()));
  std::vector<TensorInfo> infos;
  std::map<std::size_t, std::string> literals;
  if (first) infos.push_back(opened.sources.emplace_back(*first).info);
  for (const std::string& input : request.inputs) {
    if (names_a_literal(input, request.folder)) {
      literals[infos.size()] = input;
      opened.sources.push_back({.info = {DType::f32, literal_shape(input)}});
    } else {
      opened.sources.push_back(open_input(input, request.context(infos.size())));
    }
    infos.push_back(opened.sources.back().info);
    if (const auto file = source_file(input, request.folder)) opened.files.push_back(*file);
  }
  const auto configured = [&] {
    return configure(schema, *opened.given_params, infos, request.outputs, request.seed);
  };
  choose_literal_types(schema, *opened.given_params, literals, infos, [&] {
    try {
      configured();
      return true;
    } catch (const Error&) {
      return false;
    }
  });
  opened.operation = configured();
  for (const auto& [place, text] : literals) opened.sources[place] = open_literal(text, infos[place].dtype);
  opened.sources.resize(opened.operation.inputs.size());
  if (request.wants_all_outputs && request.kernel.file.empty()) add_optional_outputs(request, infos, opened);
  if (!request.kernel.file.empty()) {
    use_own_kernel(request.kernel, request.context(infos.size()), opened.operation);
    opened.second_draw = drawn_again(request, opened.sources);
  }
  std::ranges::move(request.kernel.files(request.folder), std::back_inserter(opened.files));
  return opened;
}

std::string output_key(const OperatorSchema& schema, std::size_t index) {
  const std::size_t place = std::min(index, schema.outputs.size() - 1);
  const TensorSchema& output = schema.outputs[place];
  return output.repeats ? fmt::format("{}_{}", output.name, index - place) : output.name;
}

std::vector<std::string> expand_goldens(std::vector<std::string> goldens, const Request& request) {
  if (goldens.size() != 1) return goldens;
  const std::string& text = goldens.front();
  const std::filesystem::path file = request.folder / text;
  if (!is_archive_name(text) || source_file(text, request.folder) != file || !version_of(file))
    return goldens;
  const SourceListing listing = list_sources(text, request.context(0));
  if (listing.entries.size() < 2) return goldens;
  std::vector<std::string> members;
  for (std::size_t i = 0; i < listing.entries.size(); ++i) {
    const std::string key = output_key(find_operator(steps_of(request).back().op), i);
    const std::string member = fmt::format("{}:{}", text, key);
    if (std::ranges::count(listing.entries, key, &SourceListing::Entry::key) == 0 ||
        std::ranges::count(members, member) > 0)
      return goldens;
    members.push_back(member);
  }
  return members;
}

TensorSource open_golden(const std::string& text, const Request& request, const Operation& operation,
                         std::size_t output) {
  SourceContext context = request.context(output);
  context.literal_type = operation.outputs.at(output).dtype;
  return open_source(text, context);
}

std::vector<std::filesystem::path> files_named(const Request& request) {
  std::vector<std::filesystem::path> files;
  for (const Request& step : steps_of(request)) {
    std::ranges::move(parameter_files(step.params, step.folder), std::back_inserter(files));
    for (const std::string& input : step.inputs) {
      if (const auto file = source_file(input, step.folder)) files.push_back(*file);
    }
  }
  std::ranges::move(request.kernel.files(request.folder), std::back_inserter(files));
  return files;
}

void check_preconditions(const OpenRequest& request) {
  for (const Precondition& precondition : request.operation.preconditions) {
    if (precondition.only_on_devices) continue;
    if (auto refusal = refusal_of(precondition, request.sources[precondition.input].load()))
      throw Error(*refusal);
  }
}

std::vector<Tensor> load_inputs(const OpenRequest& request) {
  // First, so that a bad index is refused before gigabytes are read.
  check_preconditions(request);
  std::vector<Tensor> inputs;
  for (const TensorSource& source : request.sources) inputs.push_back(source.load());
  return inputs;
}

}  // namespace tensorop
