#include <memory>
#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cli/long_progress.hpp"
#include "cli/shared_flags.hpp"
#include "io/archive_cache.hpp"
#include "io/formats/inline_tensor.hpp"
#include "io/text/array_text.hpp"
#include "model/inferred_shapes.hpp"
#include "report/model_summary.hpp"
#include "report/report.hpp"
#include "report/table.hpp"
#include "report/tensor_summary.hpp"
#include "runtime/memory.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

struct ShowArguments {
  std::vector<std::string> tensors;
  std::optional<std::uint64_t> seed;
  std::optional<std::int64_t> max_memory;
  bool check = false;
  ReportFlags report;
};

struct Contents {
  TensorReader tensor;
  Statistics statistics;
};

Contents contents_of(const TensorSource& source, const ShowArguments& arguments) {
  Spool spool(MemoryShares(arguments.max_memory.value_or(default_max_memory())).device);
  const TensorReader tensor = open_reader(source, spool);
  LongProgress progress(!arguments.report.quiet);
  return {tensor, statistics_of(progress.watch(tensor, statistics_passes, source.name))};
}

std::string storage_text(const TensorSource& source) {
  return fmt::format("{}, {} order, {}-endian", source.format, source.order.fortran ? "Fortran" : "C",
                     source.order.big_endian ? "big" : "little");
}

Json header_json(const TensorSource& source) {
  Json json{{"name", source.name}};
  json.update(tensor_json(source.info));
  json.update({{"bytes", source.info.bytes()},
               {"format", source.format},
               {"order", source.order.fortran ? "F" : "C"},
               {"byte_order", source.order.big_endian ? "big" : "little"}});
  return json;
}

Json tensor_report(const TensorSource& source, const ShowArguments& arguments) {
  Json json = header_json(source);
  add_statistics(json, source.info.dtype, contents_of(source, arguments).statistics);
  return json;
}

Json archive_report(const std::string& name, const SourceListing& listing) {
  Json members = Json::array();
  for (const SourceListing::Entry& entry : listing.entries) {
    Json member{{"key", entry.key}};
    member.update(entry.source ? header_json(*entry.source) : Json{{"error", entry.error}});
    members.push_back(std::move(member));
  }
  return {{"name", name}, {"format", listing.archive_format}, {"members", std::move(members)}};
}

std::string tensor_text(const Console& console, const TensorSource& source, const ShowArguments& arguments) {
  const auto [tensor, statistics] = contents_of(source, arguments);
  const std::string histogram = histogram_text(tensor.dtype(), statistics, 2);
  return fmt::format("{}: {} ({}); {}\n  {}\n{}{}\n{}\n", console.styled(Style::bold, source.name),
                     describe(source.info), format_bytes(source.info.bytes()), storage_text(source),
                     statistics_text(tensor.dtype(), statistics), histogram.empty() ? "" : "\n", histogram,
                     format_array(tensor));
}

/// From headers alone, so that a model of many gigabytes is listed at once.
std::string archive_text(const Console& console, const std::string& name, const SourceListing& listing) {
  TextTable table("lllr");
  for (const SourceListing::Entry& entry : listing.entries) {
    const std::string key = printable(entry.key, 200);
    if (!entry.source) {
      table.add({key, entry.error});
      continue;
    }
    const TensorInfo& info = entry.source->info;
    table.add({key, std::string(name_of(info.dtype)), format_shape(info.shape), format_bytes(info.bytes()),
               storage_text(*entry.source)});
  }
  return fmt::format("{}: {} archive of {} member{}; name one as {}:KEY\n{}",
                     console.styled(Style::bold, name), listing.archive_format, listing.entries.size(),
                     listing.entries.size() == 1 ? "" : "s", name, table.text(2));
}

ExitCode show_tensors(const ShowArguments& arguments) {
  const Console console(stdout);
  ExitCode code = ExitCode::ok;
  Json reports = Json::array();
  Json models = Json::array();
  ArchiveCache archives;
  for (int i = 0; i < std::ssize(arguments.tensors); ++i) {
    const std::string& name = arguments.tensors[i];
    std::string text;
    try {
      if (names_a_model(name)) {
        const Model model = load_model(name);
        if (arguments.report.json) models.push_back(model_json(model));
        if (!arguments.report.json && !arguments.report.quiet)
          console.write((i > 0 ? "\n" : "") + model_text(console, model));
        if (arguments.check) require_valid_nodes(model);
        continue;
      }
      const SourceListing listing =
          list_sources(name, {.seed = arguments.seed.value_or(0), .position = i, .archives = &archives});
      // An archive's only member needs no key, here as everywhere.
      const auto single = listing.entries.size() == 1 ? listing.entries.front().source : std::nullopt;
      if (single) note_warning(*single);
      if (arguments.report.json) {
        reports.push_back(single ? tensor_report(*single, arguments) : Json::object());
        if (!listing.archive_format.empty()) reports.back().update(archive_report(name, listing));
      } else {
        text = single ? tensor_text(console, *single, arguments) : archive_text(console, name, listing);
      }
    } catch (const Error& error) {
      // As with `ls`, one bad name does not hide the others.
      print_error(error.what());
      code = error.code();
    }
    if (!text.empty() && !arguments.report.quiet) console.write((i > 0 ? "\n" : "") + text);
  }
  if (reports.empty() && models.empty()) return code;
  Json report{{"tensors", std::move(reports)}};
  if (!models.empty()) report["models"] = std::move(models);
  print_json(console, report);
  return code;
}

}  // namespace

Command show_command() {
  const auto state = std::make_shared<ShowArguments>();
  Command command{
      .name = "show",
      .summary = "Show a tensor's type, shape, statistics and corners, an archive's members, or a model",
      .examples = {"tensorop show y.npy", "tensorop show model.safetensors model.safetensors:conv1.weight",
                   "tensorop show model.onnx"},
      .options = {arguments("TENSOR", "A tensor, an archive of them, or a .onnx model", state->tensors,
                            Completes::file),
                  switch_option("--check", "Exit as run would if a model has nodes that cannot run",
                                state->check)},
      .run = [state] { return show_tensors(*state); },
      .takes_tensors = true};
  add_seed_flag(command, state->seed);
  add_memory_flag(command, state->max_memory);
  state->report.add_to(command);
  return command;
}

}  // namespace tensorop
