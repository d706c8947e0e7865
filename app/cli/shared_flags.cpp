#include "cli/shared_flags.hpp"

#include <algorithm>
#include <cstdlib>

#include "backend/cache_folder.hpp"
#include "cli/terminal.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

// "512M", "1.5GiB" or "4096".
std::int64_t parse_size(const std::string& text, std::string_view flag) {
  const std::string folded = fold_name(text);
  const std::size_t digits = std::min(folded.find_first_not_of("0123456789."), folded.size());
  const std::string unit = folded.substr(digits);
  double bytes = parse_number<double>(std::string_view(folded).substr(0, digits)).value_or(0);
  bool known = unit.empty() || unit == "b";
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    if (!known) bytes *= 1024;
    known = known || unit == prefix || unit == prefix + "b" || unit == prefix + "ib";
  }
  if (!known || bytes < 1)
    throw bad_input("{} is '{}'; wanted a size above 0, such as 512M or 2G", flag, printable(text));
  return static_cast<std::int64_t>(std::min(bytes, 0x1p62));
}

void note_unused_kernels(std::span<const std::filesystem::path> files) {
  std::string names;
  for (const std::filesystem::path& file : files)
    names += "\n  " + printable(file.string(), std::string::npos);
  print_note(fmt::format("no launch used {} in --kernel-dir:{}",
                         files.size() == 1 ? "this file" : "these files", names));
}

}  // namespace

void ReportFlags::add_to(Command& command) {
  command.options.push_back(switch_option("--json", "Report as JSON", json));
  command.options.push_back(switch_option("-q,--quiet", "Report only what went wrong", quiet));
}

void DeviceFlags::add_to(Command& command, Count count) {
  const bool several = count == Count::several;
  const auto take_device = [this, several, name = command.name](const std::string& device) {
    if (!several && (device == "all" || (!given.empty() && given.front() != device))) {
      throw bad_input("{} takes one device; test and bench take several, or 'all'", name);
    }
    given.push_back(device);
  };
  const auto take_folder = [this](const std::string& folder) {
    std::error_code error;
    if (!std::filesystem::is_directory(folder, error))
      throw bad_input("--kernel-dir {} is not a folder", folder);
    options.kernel_dir = folder;
    options.report_unused = note_unused_kernels;
  };
  command.options.push_back(
      {"-d,--device", "DEVICE",
       fmt::format("auto (default), cl, gles, vk, ref, an id such as cl:1, or part of a name{}",
                   several ? "; or all; repeats" : ""),
       take_device, Completes::device, several});
  command.options.push_back(
      switch_option("--require-gpu", "Exit with 3 rather than use a software device", options.require_gpu));
  command.options.push_back(
      {"--kernel-dir", "DIR", "Take kernel sources from this folder", take_folder, Completes::folder});
  const auto take_dump_folder = [this](const std::string& folder) {
    if (folder.empty()) throw bad_input("--dump-kernels is empty; wanted a folder");
    options.dump_dir = folder;
  };
  command.options.push_back({"--dump-kernels", "DIR",
                             "Write the source of each program, definitions included, to this folder",
                             take_dump_folder, Completes::folder});
  command.options.push_back({"--no-cache", "", "Neither read nor write compiled programs and tuning",
                             [this](const std::string&) { options.use_cache = false; }});
  add_memory_flag(command, options.max_memory);
}

std::vector<std::string> DeviceFlags::names() const {
  if (!given.empty()) return given;
  const char* from_environment = std::getenv("TENSOROP_DEVICE");
  return {from_environment != nullptr && *from_environment != '\0' ? from_environment : "auto"};
}

TuningStore DeviceFlags::stored_tuning() const {
  return TuningStore(options.use_cache ? cache_folder() : "");
}

void add_tolerance_flags(Command& command, StatedTolerance& tolerance) {
  command.options.push_back(
      {"--atol", "X", "Absolute tolerance: |actual - expected| <= atol + rtol |expected|",
       [&](const std::string& text) { tolerance.atol = parse_non_negative(text, "--atol"); }});
  command.options.push_back({"--rtol", "X", "Relative tolerance", [&](const std::string& text) {
                               tolerance.rtol = parse_non_negative(text, "--rtol");
                             }});
  command.options.push_back({"--ulp", "N", "Pass elements that are at most N representable values apart",
                             [&](const std::string& text) { tolerance.ulp = parse_count(text, "--ulp"); }});
}

void add_seed_flag(Command& command, std::optional<std::uint64_t>& seed) {
  command.options.push_back({"--seed", "N", "The seed of rand: tensors (default 0)",
                             [&](const std::string& text) { seed = parse_count(text, "--seed"); }});
}

void add_memory_flag(Command& command, std::optional<std::int64_t>& max_memory) {
  command.options.push_back(
      {"--max-memory", "SIZE", "Hold no more than this at a time, such as 512M (default: half of the host's)",
       [&](const std::string& text) { max_memory = parse_size(text, "--max-memory"); }});
}

void add_parameter_flag(Command& command, std::vector<std::string>& params) {
  command.options.push_back(list_option("-p,--param", "PARAM",
                                        "key=value, a JSON object or @file.json; repeats, and later ones win",
                                        params, Completes::parameter));
}

Option filter_option(std::vector<std::string>& filters) {
  return list_option("--filter", "GLOB", "Run only cases whose whole name matches; repeats", filters);
}

Option allow_unsupported_option(bool& allowed) {
  return switch_option("--allow-unsupported",
                       "Exit with 0, not 3, where a case is unsupported or inconclusive", allowed);
}

Option fuse_option(bool& fuse) {
  return switch_option(
      "--fuse", "Join a model's nodes, or a chain's steps, into groups that each take one kernel", fuse);
}

Option min_snr_option(std::string help, std::optional<double>& decibels) {
  return {"--min-snr", "DB", std::move(help), [&decibels](const std::string& text) {
            decibels = parse_number<double>(text);
            if (!decibels || !std::isfinite(*decibels))
              throw bad_input("--min-snr is '{}'; wanted a number of decibels, such as 40", printable(text));
          }};
}

}  // namespace tensorop
