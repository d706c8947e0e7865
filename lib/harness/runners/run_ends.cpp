#include "harness/runners/run_ends.hpp"

#include "ops/registry.hpp"

namespace tensorop {
namespace {

bool wants_whole_archive(std::span<const std::string> outputs) {
  for (const std::string& text : outputs) {
    if (!OutputName(text).is_whole_archive()) continue;
    if (outputs.size() == 1) return true;
    throw bad_input("-o {0} takes all the outputs, so it stands alone; for one of them write -o {0}:KEY",
                    text);
  }
  return false;
}

std::vector<std::filesystem::path> files_of_run(const Request& request, const OpenRequest& last,
                                                std::span<const std::string> goldens) {
  std::vector<std::filesystem::path> files = last.files;
  std::ranges::move(files_named(request), std::back_inserter(files));
  for (const std::string& text : goldens) {
    if (const auto file = source_file(text)) files.push_back(*file);
  }
  return files;
}

}  // namespace

std::vector<std::string> ask_for_outputs(Request& request, const RunOptions& options) {
  request.wants_all_outputs = wants_whole_archive(options.outputs);
  std::vector<std::string> goldens = expand_goldens(options.expect, request);
  request.outputs =
      static_cast<int>(std::max(request.wants_all_outputs ? 0 : options.outputs.size(), goldens.size()));
  return goldens;
}

RunEnds::RunEnds(const Request& request, const Chain& chain, const OpenRequest& last,
                 std::span<const std::string> goldens, const RunOptions& options)
    : goldens_(chain.open_goldens(goldens, last.operation)),
      files_(options.output_files(request, files_of_run(request, last, goldens))) {
  const std::vector<TensorInfo>& outputs = last.operation.outputs;
  if (request.wants_all_outputs) {
    const std::size_t file = files_.open(options.outputs.front()).file;
    for (std::size_t i = 0; i < outputs.size(); ++i)
      places_.push_back({file, output_key(find_operator(last.operation.name), i)});
    return;
  }
  for (const std::string& text : options.outputs) {
    output_format(OutputName(text).path, outputs.at(places_.size()));
    places_.push_back(files_.open(text));
  }
}

std::vector<std::string> RunEnds::paths() const {
  std::vector<std::string> paths;
  for (const OutputPlace& place : places_) paths.push_back(files_.name_of(place));
  return paths;
}

TensorOutput RunEnds::start(std::size_t index, const TensorInfo& info, Spool& spool) {
  return index < places_.size() ? files_.start(places_[index], info, spool)
                                : TensorOutput(info, nullptr, spool);
}

}  // namespace tensorop
