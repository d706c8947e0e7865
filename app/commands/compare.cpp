#include "harness/compare/compare.hpp"

#include <array>
#include <cmath>
#include <memory>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/command.hpp"
#include "cli/long_progress.hpp"
#include "commands/compare_arguments.hpp"
#include "harness/compare/heatmap.hpp"
#include "io/archive_cache.hpp"
#include "io/formats/png.hpp"
#include "io/named_archive.hpp"
#include "io/tensor_folder.hpp"
#include "report/comparison_report.hpp"
#include "runtime/memory.hpp"

namespace tensorop {
namespace {

/// Nothing for no path.
std::optional<OutputFile> open_picture(const CompareArguments& arguments, const std::string& path) {
  if (path.empty()) return std::nullopt;
  OutputFile file(path);
  for (const std::string& text : {arguments.actual, arguments.expected}) {
    const auto read = source_file(text);
    if (read && !arguments.force) FilesRead({&*read, 1}).refuse_to_replace(file);
  }
  return file;
}

/// What one argument names. A member is opened when its turn comes, since a folder may hold thousands.
struct ComparedSide {
  std::optional<TensorSource> tensor;
  Archive members;  ///< Where it is no single tensor.

  [[nodiscard]] bool is_folder() const { return members.format == "folder"; }
  [[nodiscard]] bool is_archive_of_one() const { return !is_folder() && members.keys.size() == 1; }
  [[nodiscard]] TensorSource only_tensor(const std::string& text) const {
    if (is_folder()) throw bad_input("{} is a folder; compare it with a folder or an archive", text);
    return tensor ? *tensor : NamedArchive(members, text).select(std::nullopt);
  }
};

Archive folder_as_archive(const std::string& folder) {
  const std::vector<FolderMember> files = folder_members(folder);
  if (files.empty()) throw bad_input("{} is a folder with no .npy or .pb file", folder);
  Archive archive{.format = "folder"};
  std::map<std::string, std::string> file_of;
  for (const auto& [key, file] : files) {
    if (const auto [other, is_new] = file_of.try_emplace(key, file.string()); !is_new)
      throw bad_input("{} and {} are both the member '{}'", other->second, file.string(), printable(key));
    archive.keys.push_back(key);
  }
  archive.open = [files](std::size_t index, const std::string&) {
    return list_sources(files[index].file.string()).entries.at(0).source.value();
  };
  return archive;
}

ComparedSide open_side(const std::string& text, const SourceContext& context) {
  std::error_code error;
  if (text != "-" && std::filesystem::is_directory(text, error)) return {.members = folder_as_archive(text)};
  SourceListing listing = list_sources(text, context);
  if (listing.archive_format.empty()) return {listing.entries.front().source};
  Archive archive{.format = listing.archive_format};
  for (const SourceListing::Entry& entry : listing.entries) archive.keys.push_back(entry.key);
  archive.open = [entries = std::move(listing.entries)](std::size_t index, const std::string&) {
    const SourceListing::Entry& entry = entries[index];
    if (!entry.source) throw bad_input("{}", entry.error);
    return *entry.source;
  };
  return {.members = std::move(archive)};
}

/// Also draws a heatmap, if one is wanted and the tensors are comparable.
ComparedPair compare_pair(const CompareArguments& arguments, const TensorSource& given,
                          const TensorSource& wanted, std::optional<Heatmap>* heatmap = nullptr) {
  const TensorSource actual_source = with_known_type(given, wanted.info.dtype);
  const TensorSource expected_source = with_known_type(wanted, given.info.dtype);
  note_warning(actual_source);
  note_warning(expected_source);
  Spool spool(MemoryShares(arguments.device.options.max_memory.value_or(default_max_memory())).device);
  LongProgress progress(!arguments.report.quiet);
  const TensorReader actual =
      progress.watch(open_reader(actual_source, spool), heatmap != nullptr ? 3 : 2, "comparing");
  const TensorReader expected = open_reader(expected_source, spool);
  // Nothing is known of how they were computed, so the default allows for one rounded operation.
  const Tolerance tolerance = arguments.tolerance.or_defaults(default_tolerance(expected.dtype(), 1));
  ComparedPair pair{.comparison = compare(actual, expected, tolerance), .min_snr = arguments.min_snr};
  const Comparison& comparison = pair.comparison;
  if (comparison.match() && !comparison.absolute.found()) {
    pair.closeness.emplace();  // Equal, which takes no second reading.
  } else if (actual.shape() == expected.shape()) {
    pair.closeness = closeness_of(actual, expected);
  }
  if (heatmap != nullptr && comparison.comparable()) *heatmap = draw_heatmap(comparison, actual, expected);
  return pair;
}

/// `member` is the name of both, where they are the only members of two archives.
ExitCode compare_tensors(const CompareArguments& arguments, const TensorSource& actual,
                         const TensorSource& expected, const std::optional<std::string>& member) {
  if (!arguments.plot.empty())
    throw bad_input("--plot draws the members of two archives; for one tensor, give --heatmap");
  std::optional<OutputFile> picture = open_picture(arguments, arguments.heatmap);
  std::optional<Heatmap> heatmap;
  ComparedPair pair = compare_pair(arguments, actual, expected, picture ? &heatmap : nullptr);
  if (picture && heatmap) {
    picture->write(encode_png(heatmap->image));
    picture->commit();
  } else if (picture) {
    print_note("no heatmap was drawn, since that takes tensors of one type and shape");
  }

  const Console console = report_console(picture && picture->is_standard_output());
  if (arguments.report.json) {
    Json report = compared_json(pair);
    pair.name = member.value_or("");
    if (member) report.update(compared_json(ComparedArchives{{pair}}));
    print_json(console, report);
  } else if (!pair.match() || !arguments.report.quiet) {
    print_compared(console, pair);
    if (heatmap) console.line(fmt::format("heatmap {}: {}", arguments.heatmap, hang(heatmap->legend, 2)));
  }
  return pair.match() ? ExitCode::ok : ExitCode::mismatch;
}

ExitCode compare_archives(const CompareArguments& arguments, const Archive& actual, const Archive& expected) {
  if (!arguments.heatmap.empty())
    throw bad_input("--heatmap draws one pair of tensors; name a file, or a member as ARCHIVE:KEY");
  if (actual.keys.empty() && expected.keys.empty())
    throw bad_input("{} and {} are archives with no members", arguments.actual, arguments.expected);
  std::optional<OutputFile> plot = open_picture(arguments, arguments.plot);
  const NamedArchive ours(actual, arguments.actual);
  const NamedArchive theirs(expected, arguments.expected);
  const std::set<std::string> expected_keys(expected.keys.begin(), expected.keys.end());
  std::set<std::string> seen;
  ComparedArchives result{.common_only = arguments.common};
  for (const std::string& key : actual.keys) {
    if (!seen.insert(key).second) continue;
    if (expected_keys.contains(key)) {
      try {
        result.members.emplace_back(compare_pair(arguments, ours.select(key), theirs.select(key))).name = key;
      } catch (const Error& error) {
        // The other members still get their rows.
        if (error.code() != ExitCode::bad_input) throw;
        print_error(error.what());
        result.unreadable.push_back(key);
      }
    } else {
      result.only_in_actual.push_back(key);
    }
  }
  for (const std::string& key : expected.keys) {
    if (seen.insert(key).second) result.only_in_expected.push_back(key);
  }

  if (plot) {
    plot->write(snr_svg(arguments.actual + " against " + arguments.expected, std::array{snr_of(result)},
                        arguments.min_snr));
    plot->commit();
  }
  const Console console = report_console(plot && plot->is_standard_output());
  if (arguments.report.json) {
    print_json(console, compared_json(result));
  } else if (!result.match() || !arguments.report.quiet) {
    print_compared(console, result, arguments.report.quiet);
  }
  if (!result.unreadable.empty()) return ExitCode::bad_input;
  return result.match() ? ExitCode::ok : ExitCode::mismatch;
}

ExitCode compare_arguments(const CompareArguments& arguments) {
  require_svg(arguments.plot);
  if (names_a_model(arguments.actual) && names_a_model(arguments.expected)) {
    if (!arguments.tensors.empty() || arguments.model.any_given()) return compare_as_models(arguments);
    print_note("with no INPUT, this compares the two models' weights");
  }
  if (!arguments.tensors.empty())
    throw bad_input("'{}' is one argument too many: only two .onnx models take inputs",
                    printable(arguments.tensors.front()));
  arguments.model.refuse_any();
  if (arguments.actual == "-" && arguments.expected == "-")
    throw bad_input("standard input ('-') can be read only once");
  const StatedTolerance& stated = arguments.tolerance;
  if (arguments.min_snr && (stated.atol || stated.rtol || stated.ulp))
    print_note("--min-snr is the whole verdict; the tolerance only counts the elements that differ");
  ArchiveCache archives;
  SourceContext context{.seed = arguments.seed.value_or(0), .archives = &archives};
  // A literal has the other side's type.
  const bool is_reversed = names_a_literal(arguments.actual, "");
  ComparedSide actual = open_side(is_reversed ? arguments.expected : arguments.actual, context);
  if (actual.tensor) context.literal_type = actual.tensor->info.dtype;
  ComparedSide expected = open_side(is_reversed ? arguments.actual : arguments.expected, context);
  if (is_reversed) std::swap(actual, expected);

  // An archive's only member needs no key, so two such archives are two tensors, whatever their names.
  std::optional<std::string> member;
  if (actual.is_archive_of_one() && expected.is_archive_of_one() && !arguments.common) {
    if (actual.members.keys == expected.members.keys) {
      member = actual.members.keys.front();
    } else {
      print_note(fmt::format("comparing the only members, '{}' and '{}'",
                             printable(actual.members.keys.front()),
                             printable(expected.members.keys.front())));
    }
  } else if (!actual.tensor && !expected.tensor) {
    return compare_archives(arguments, actual.members, expected.members);
  }
  const TensorSource first = actual.only_tensor(arguments.actual);
  return compare_tensors(arguments, first, expected.only_tensor(arguments.expected), member);
}

}  // namespace

Command compare_command() {
  const auto state = std::make_shared<CompareArguments>();
  Command command{
      .name = "compare",
      .summary =
          "Compare two tensors, archives, folders or models, and say where and by how much they differ",
      .examples = {"tensorop compare y.npy golden.npz:y --rtol 1e-3 --heatmap errors.png",
                   "tensorop compare raw:f16:1x64x56x56:dump.bin golden.npy --ulp 2 --json",
                   "tensorop compare ours.npz theirs.npz --common --min-snr 40 --plot snr.svg",
                   "tensorop compare model_int8.onnx model.onnx x.npy --min-snr 20"},
      .options = {argument("ACTUAL", "The tensor, archive, folder or model to judge", state->actual,
                           Completes::file),
                  argument("EXPECTED", "The one that is right", state->expected, Completes::file),
                  not_required(
                      arguments("INPUT", "For two models, their inputs", state->tensors, Completes::file)),
                  text_option("--plot", "FILE.svg", "Draw the signal-to-noise ratio of each member or value",
                              state->plot, Completes::file),
                  text_option("--heatmap", "FILE.png", "Draw where the errors are", state->heatmap,
                              Completes::file),
                  switch_option("--force", "Allow a picture to replace one of the two", state->force)},
      .run = [state] { return compare_arguments(*state); },
      .takes_tensors = true};
  add_tolerance_flags(command, state->tolerance);
  command.options.push_back(
      min_snr_option("Judge by the signal-to-noise ratio alone; for models, 40 by default", state->min_snr));
  command.options.push_back(switch_option("--common", "Allow members that only one side has", state->common));
  add_seed_flag(command, state->seed);
  state->model.add_to(command, true);
  state->device.add_to(command, DeviceFlags::Count::one);
  state->report.add_to(command);
  return command;
}

}  // namespace tensorop
