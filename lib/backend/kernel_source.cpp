#include "backend/kernel_source.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

namespace tensorop {
namespace {

namespace fs = std::filesystem;

constexpr std::array language_folders{"cl", "glsl"};
constexpr int max_include_depth = 16;

// A file's name is unique within its language, so an #include needs no folder.
fs::path embedded_path(const std::string& language, const std::string& name) {
  for (const std::string_view path : embedded_kernel_paths()) {
    if (path.starts_with(language + '/') && path.ends_with('/' + name)) return path;
  }
  return fs::path(language) / name;
}

// Where a user's copy of an embedded file may lie.
std::array<fs::path, 4> places_for(const fs::path& folder, const fs::path& path) {
  return {folder / path, folder / *path.begin() / path.filename(),
          folder / path.lexically_relative(*path.begin()), folder / path.filename()};
}

bool replaces_a_kernel_file(const fs::path& folder) {
  return std::ranges::any_of(embedded_kernel_paths(), [&](std::string_view path) {
    return std::ranges::any_of(places_for(folder, path),
                               [](const fs::path& place) { return fs::is_regular_file(place); });
  });
}

std::string read_text(const fs::path& path) {
  const std::ifstream file(path);
  if (!file) throw bad_input("cannot read the kernel file {}", path.string());
  std::ostringstream stream;
  stream << file.rdbuf();
  const std::string text = stream.str();
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

std::optional<std::string> included_name(const std::string& line) {
  constexpr std::string_view opening = "#include \"";
  if (!line.starts_with(opening)) return std::nullopt;
  return line.substr(opening.size(), line.find('"', opening.size()) - opening.size());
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

KernelSources::KernelSources(fs::path folder) : folder_(std::move(folder)) {
  if (!folder_.empty() && !replaces_a_kernel_file(folder_)) {
    throw bad_input(
        "--kernel-dir {}: found {}; wanted a folder with copies of files from tensorop's cl/ or glsl/",
        folder_.string(), fs::is_directory(folder_) ? "no kernel file" : "no such folder");
  }
}

ProgramSource KernelSources::assemble(Backend backend, const Kernel& kernel) const {
  const bool opencl = backend == Backend::cl;
  ProgramSource source;
  source.text =
      fmt::format("{}\n#define GROUP_SIZE {}\n{}", opencl ? "#line 1 \"<definitions>\"" : "#version 310 es",
                  kernel.group_size, kernel.definitions);
  source.files = {{"<definitions>", 0, std::ranges::count(source.text, '\n')}};
  append(backend, opencl ? "prelude.cl" : "prelude.glsl", 0, source);
  append(backend, kernel.name + (opencl ? ".cl" : ".comp"), 0, source);
  return source;
}

void KernelSources::append(Backend backend, const std::string& name, int depth, ProgramSource& source) const {
  if (depth > max_include_depth) throw bad_input("the kernel file {} includes itself", name);
  fs::path path = embedded_path(language_folders.at(backend == Backend::cl ? 0 : 1), name);
  std::optional<std::string> text(embedded_kernel_file(path.string()));
  for (const fs::path& edited : places_for(folder_, path)) {
    if (folder_.empty() || !fs::is_regular_file(edited)) continue;
    path = edited;
    text = read_text(edited);
    source.edited = true;
    break;
  }
  if (!text) throw bad_input("there is no kernel file {}", path.string());

  const std::int64_t before = source.files.back().lines_before + source.files.back().lines;
  source.files.push_back({path.string(), before, std::ranges::count(*text, '\n') + 1});
  const auto mark = [&](int number) {
    return backend == Backend::cl ? fmt::format("#line {} \"{}\"", number, path.string())
                                  : fmt::format("#line {}", before + number);
  };
  source.text += mark(1) + '\n';
  std::istringstream lines(*text);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (const auto included = included_name(line)) {
      append(backend, *included, depth + 1, source);
      line = mark(number + 1);
    }
    source.text += line + '\n';
  }
}

Error compile_error(const Kernel& kernel, const ProgramSource& source, const std::string& log) {
  std::string message = fmt::format("the driver could not compile the kernel {}:", kernel.name);
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty()) message += "\n" + name_file(line, source.files);
  }
  return {source.edited ? ExitCode::bad_input : ExitCode::system_failure, message};
}

}  // namespace tensorop
