#include "backend/kernel_source.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <iomanip>
#include <mutex>
#include <set>
#include <sstream>

#include "io/files/signals.hpp"
#include "io/text/encoding.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

namespace fs = std::filesystem;

constexpr std::array language_folders{"cl", "glsl"};
constexpr int max_include_depth = 16;

// A file's name is unique within its language, so an #include needs no folder. Where portable/ has no
// NAME.inc, that means the language's own file.
fs::path embedded_path(const std::string& language, const fs::path& name) {
  const fs::path own = name.extension() == ".inc" ? fs::path(name).replace_extension(language) : name;
  for (const fs::path& wanted : {name, own}) {
    for (const std::string_view path : embedded_kernel_paths()) {
      const bool serves = path.starts_with(language + '/') || path.starts_with("portable/");
      if (serves && path.ends_with('/' + wanted.string())) return path;
    }
  }
  return language / name;
}

std::string language_folder(Api api) {
  return language_folders.at(api == Api::cl ? 0 : 1);
}

// Where a user's copy of an embedded file may lie.
std::array<fs::path, 4> places_for(const fs::path& folder, const fs::path& path) {
  return {folder / path, folder / *path.begin() / path.filename(),
          folder / path.lexically_relative(*path.begin()), folder / path.filename()};
}

// Also the likes of "map.inc.txt", which the user may take for a kernel file.
bool looks_like_a_kernel(const fs::path& path) {
  const std::string name = path.filename().string() + '.';
  return std::ranges::any_of(std::array{".cl.", ".comp.", ".glsl.", ".inc."}, [&](const char* extension) {
    return name.find(extension) != std::string::npos;
  });
}

// The name follows from the text, so that each distinct program has one file.
void dump_program(const fs::path& folder, const fs::path& kernel_file, const std::string& text) {
  const fs::path path =
      folder / fmt::format("{}-{:016x}{}", kernel_file.stem().string(), std::hash<std::string>()(text),
                           kernel_file.extension().string());
  std::ofstream file(path);
  if (!(file << text << std::flush)) throw system_failure("--dump-kernels: cannot write {}", path.string());
}

std::string read_text(const fs::path& path) {
  const std::ifstream file(path);
  if (!file) throw bad_input("cannot read the kernel file {}", path.string());
  std::ostringstream stream;
  stream << file.rdbuf();
  return to_utf8(stream.str(), path.string());
}

void require_this_release(const fs::path& path, const std::string& text) {
  const std::string_view mark = release_mark.substr(0, release_mark.size() - 1);
  // Every released file opens with a comment. One that does not is no copy, but the user's own work.
  if (text.find(mark) != std::string::npos || !text.starts_with("//")) return;
  throw bad_input(
      "--kernel-dir: {} is not a copy from this release, whose files end in '{}'. Copy the file again and "
      "repeat "
      "your edits; a kernel that you give with --kernel needs no such upkeep",
      path.string(), mark);
}

// `#include "NAME"`, or `#include MACRO` for a name that the host defined. Empty if it did not.
std::optional<std::string> included_name(const std::string& line, const std::string& definitions) {
  constexpr std::string_view opening = "#include ";
  if (!line.starts_with(opening)) return std::nullopt;
  std::string name = line.substr(opening.size());
  const std::string definition = fmt::format("#define {} ", name);
  if (const std::size_t at = definitions.find(definition); at != std::string::npos)
    name = definitions.substr(at + definition.size());
  if (!name.starts_with('"')) return "";
  std::istringstream(name) >> std::quoted(name);
  return name;
}

// Drivers begin a line with "0:14(5):", "0(14) :" or "ERROR: 0:14:" for line 14.
std::string name_file(const std::string& line, const std::vector<ProgramSource::File>& files) {
  std::size_t start = 0;
  for (const std::string_view label : {"ERROR: ", "WARNING: "}) {
    if (line.starts_with(label)) start = label.size();
  }
  std::istringstream fields(line.substr(start));
  int unit = 0;
  char separator = 0;
  int number = 0;
  std::string rest;
  if (!(fields >> unit >> separator >> number)) return line;
  if (separator != ':' && separator != '(') return line;
  if (separator == '(') fields.ignore();
  std::getline(fields >> std::ws, rest);
  const auto file =
      std::ranges::find_if(files, [&](const auto& one) { return number <= one.lines_before + one.lines; });
  if (file == files.end()) return line;
  return fmt::format("{}{}:{}{}", line.substr(0, start), file->name, number - file->lines_before, rest);
}

}  // namespace

struct KernelSources::Usage {
  std::mutex mutex;
  std::set<fs::path> files;
};

KernelSources::KernelSources(fs::path folder, fs::path dump_folder)
    : folder_(std::move(folder)), dump_folder_(std::move(dump_folder)), usage_(std::make_shared<Usage>()) {
  const auto replaced = [&](std::string_view path) { return users_copy(path).has_value(); };
  if (!folder_.empty() && std::ranges::none_of(embedded_kernel_paths(), replaced)) {
    throw bad_input(
        "--kernel-dir {}: found {}; wanted a folder with copies of files from this release's cl/, glsl/ or "
        "portable/",
        folder_.string(), fs::is_directory(folder_) ? "no kernel file" : "no such folder");
  }
  std::error_code error;
  if (!dump_folder_.empty()) fs::create_directories(dump_folder_, error);
  if (error)
    throw bad_input("--dump-kernels {}: cannot make the folder: {}", dump_folder_.string(), error.message());
}

std::optional<fs::path> KernelSources::users_copy(const fs::path& embedded) const {
  if (folder_.empty()) return std::nullopt;
  for (const fs::path& place : places_for(folder_, embedded)) {
    if (fs::is_regular_file(place)) return place;
  }
  return std::nullopt;
}

std::vector<fs::path> KernelSources::unused_files() const {
  // As deep as DIR/portable/map/map.inc.
  constexpr int deepest = 2;
  const std::scoped_lock lock(usage_->mutex);
  std::vector<fs::path> unused;
  std::error_code error;
  const auto options =
      fs::directory_options::skip_permission_denied | fs::directory_options::follow_directory_symlink;
  for (fs::recursive_directory_iterator entry(folder_, options, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry.depth() == deepest || entry->path().filename().string().starts_with('.'))
      entry.disable_recursion_pending();
    if (looks_like_a_kernel(*entry) && !usage_->files.contains(entry->path().lexically_normal()))
      unused.push_back(*entry);
  }
  std::ranges::sort(unused);
  return unused;
}

bool KernelSources::prefers_general_gemm(std::string_view special) const {
  const auto copied = [&](const std::string& name) {
    return users_copy(embedded_path("cl", name)).has_value();
  };
  constexpr std::array general{"gemm_tiled.inc", "gemm_mma.cl", "gemm_operands.inc", "gemm_epilogue.inc",
                               "tensor_cores.cl"};
  return std::ranges::any_of(general, copied) && !copied(fmt::format("{}.cl", special));
}

ProgramSource KernelSources::assemble(Api api, const Kernel& kernel) const {
  const bool opencl = api == Api::cl;
  ProgramSource source;
  source.text = fmt::format("{}\n#define GROUP_SIZE {}\n{}",
                            opencl           ? "#line 1 \"<definitions>\""
                            : api == Api::vk ? "#version 450"
                                             : "#version 310 es",
                            kernel.group_size, kernel.definitions);
  source.files = {{"<definitions>", 0, std::ranges::count(source.text, '\n')}};
  // A kernel in portable/ defines `work`, and one in a language's folder has its own entry point.
  const std::string file = kernel.name + ".inc";
  append(api, "prelude.inc", kernel.definitions, 0, source);
  append(api, file, kernel.definitions, 0, source);
  if (embedded_path(language_folder(api), file).extension() == ".inc")
    append(api, "entry.inc", kernel.definitions, 0, source);
  if (!dump_folder_.empty())
    dump_program(dump_folder_, kernel.name + (opencl ? ".cl" : ".comp"), source.text);
  return source;
}

void KernelSources::append(Api api, const std::string& name, const std::string& definitions, int depth,
                           ProgramSource& source) const {
  if (depth > max_include_depth) throw bad_input("the kernel file {} includes itself", name);
  fs::path path = embedded_path(language_folder(api), name);
  std::optional<std::string> text(embedded_kernel_file(path.string()));
  if (const std::optional<fs::path> copy = users_copy(path)) {
    path = *copy;
    const bool replaces_one = text.has_value();
    text = read_text(path);
    if (replaces_one) require_this_release(path, *text);
    source.edited = true;
    const std::scoped_lock lock(usage_->mutex);
    usage_->files.insert(path.lexically_normal());
  }
  if (!text) throw bad_input("there is no kernel file {}", path.string());

  const std::int64_t before = source.files.back().lines_before + source.files.back().lines;
  source.files.push_back({path.string(), before, std::ranges::count(*text, '\n') + 1});
  const auto mark = [&](int number) {
    return api == Api::cl ? fmt::format("#line {} \"{}\"", number, path.string())
                          : fmt::format("#line {}", before + number);
  };
  source.text += mark(1) + '\n';
  std::istringstream lines(*text);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (const auto included = included_name(line, definitions)) {
      if (!included->empty()) append(api, *included, definitions, depth + 1, source);
      line = mark(number + 1);
    }
    source.text += line + '\n';
  }
}

std::string with_source_lines(const std::string& log, const std::string& text) {
  constexpr std::string_view unnamed = "<kernel>:";
  std::vector<std::string> places;
  std::string file = "<definitions>";
  std::int64_t number = 1;
  std::istringstream text_lines(text);
  for (std::string line; std::getline(text_lines, line);) {
    places.push_back(fmt::format("{}:{}", file, number++));
    if (line.starts_with("#line ")) std::istringstream(line.substr(6)) >> number >> std::quoted(file);
  }
  std::string result;
  std::istringstream log_lines(log);
  for (std::string line; std::getline(log_lines, line); result += line + '\n') {
    if (!line.starts_with(unnamed)) continue;
    const std::size_t end = line.find(':', unnamed.size());
    const auto counted = parse_number<std::size_t>(line.substr(unnamed.size(), end - unnamed.size()));
    if (counted && *counted - 1 < places.size()) line.replace(0, end, places[*counted - 1]);
  }
  return result;
}

Error compile_error(const Kernel& kernel, const ProgramSource& source, const std::string& log,
                    const std::string& advice) {
  std::string message = fmt::format("the driver could not compile the kernel {}:", kernel.name);
  std::istringstream lines(with_source_lines(log, source.text));
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty()) message += "\n" + name_file(line, source.files);
  }
  return source.edited ? Error(ExitCode::bad_input, message)
                       : Error(ExitCode::system_failure, message + advice);
}

}  // namespace tensorop
