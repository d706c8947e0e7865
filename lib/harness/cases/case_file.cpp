#include "harness/cases/case_file.hpp"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/cases/input_guard.hpp"
#include "io/text/json_text.hpp"
#include "ops/registry.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

namespace fs = std::filesystem;

/// The typed fields of one case.
class Fields {
 public:
  Fields(const Json& object, std::string what) : object_(object), what_(std::move(what)) {}

  /// Null where the key is absent.
  [[nodiscard]] const Json* find(const char* key, bool (Json::*is_kind)() const noexcept,
                                 std::string_view wanted) const {
    const auto found = object_.find(key);
    if (found == object_.end()) return nullptr;
    if (!((*found).*is_kind)()) throw wrong(key, wanted);
    return &*found;
  }

  [[nodiscard]] std::string text(const char* key) const {
    const Json* value = find(key, &Json::is_string, "text");
    if (value == nullptr) throw missing(key);
    if (value->get_ref<const std::string&>().empty()) throw wrong(key, "some text");
    return value->get<std::string>();
  }

  [[nodiscard]] std::optional<std::uint64_t> count(const char* key) const {
    const Json* value = find(key, &Json::is_number_unsigned, "a whole number, 0 or more");
    return value != nullptr ? std::optional(value->get<std::uint64_t>()) : std::nullopt;
  }

  [[nodiscard]] std::optional<double> non_negative(const char* key) const {
    constexpr std::string_view wanted = "a number, 0 or more";
    const Json* value = find(key, &Json::is_number, wanted);
    if (value == nullptr) return std::nullopt;
    if (value->get<double>() < 0) throw wrong(key, wanted);
    return value->get<double>();
  }

  [[nodiscard]] std::vector<std::string> sources(const char* key) const {
    constexpr std::string_view wanted = R"(a list of tensors, such as ["x.npy"])";
    std::vector<std::string> texts;
    if (const Json* list = find(key, &Json::is_array, wanted)) {
      for (const Json& entry : *list) {
        if (entry.is_null() && key == std::string_view("inputs")) {
          texts.emplace_back(absent_input);
          continue;
        }
        if (entry.is_null()) throw wrong(key, wanted);
        texts.push_back(entry.is_string() ? entry.get<std::string>() : dump_json(entry));
      }
    }
    return texts;
  }

  /// One text or number, or a list of them.
  [[nodiscard]] std::vector<std::string> words(const char* key) const {
    const Json value = object_.value(key, Json::array());
    std::vector<std::string> texts;
    for (const Json& entry : value.is_array() ? value : Json::array({value})) {
      if (!entry.is_string() && !entry.is_number()) throw wrong(key, "text, or a list of texts");
      texts.push_back(entry.is_string() ? entry.get<std::string>() : dump_json(entry));
    }
    return texts;
  }

  /// One text, or a list of them.
  [[nodiscard]] std::vector<std::string> patterns(const char* key) const {
    if (!object_.contains(key)) return {};
    const Json& value = object_[key];
    std::vector<std::string> texts;
    for (const Json& entry : value.is_array() ? value : Json::array({value})) {
      if (!entry.is_string() || entry.get_ref<const std::string&>().empty())
        throw wrong(key, R"(device patterns, such as ["gles", "*Mali*"])");
      texts.push_back(entry.get<std::string>());
    }
    return texts;
  }

  [[nodiscard]] Error missing(const char* key) const {
    return bad_input("{}: \"{}\" is missing", what_, key);
  }

  [[nodiscard]] Error wrong(const char* key, std::string_view wanted) const {
    return bad_input("{}: \"{}\" is {}; wanted {}", what_, key, brief_json(object_[key]), wanted);
  }

 private:
  const Json& object_;
  std::string what_;
};

bool takes_inputs(std::string_view op) {
  return std::ranges::none_of(all_operators(), [&](const OperatorSchema& schema) {
    return schema.inputs.empty() && fold_name(schema.name) == fold_name(op);
  });
}

KernelRequest read_kernel(const Json& value, const std::string& what) {
  const Json object = value.is_string() ? Json{{"file", value}} : value;
  require_known_keys(object, std::vector<std::string>{"file", "args", "global", "local", "defines"}, what);
  const Fields fields(object, what);
  const auto grid = [&](const char* key) { return fmt::format("{}", fmt::join(fields.words(key), ",")); };
  return {fields.text("file"), fields.words("args"), grid("global"), grid("local"), fields.words("defines")};
}

std::vector<std::string> case_keys() {
  return {"name", "op",   "params",  "inputs", "expect",  "rtol",   "atol",
          "ulp",  "seed", "refused", "xfail",  "comment", "kernel", "then"};
}

void read_call(const Fields& fields, Request& request) {
  request.op = fields.text("op");
  if (const Json* params = fields.find("params", &Json::is_object, "a JSON object"))
    request.params = {dump_json(*params)};
  request.inputs = fields.sources("inputs");
}

std::vector<Request> read_later_steps(const Fields& fields, const std::string& what) {
  std::vector<Request> steps;
  const Json* list = fields.find("then", &Json::is_array, R"(a list of steps, such as [{"op": "relu"}])");
  for (std::size_t i = 0; list != nullptr && i < list->size(); ++i) {
    const std::string step = fmt::format("{}: step {}", what, i + 2);
    require_known_keys((*list)[i], std::vector<std::string>{"op", "params", "inputs", "comment"}, step);
    read_call(Fields((*list)[i], step), steps.emplace_back());
  }
  return steps;
}

void read_case(const Json& object, const std::string& what, Case& result) {
  require_known_keys(object, case_keys(), what);
  const Fields fields(object, what);
  result.name = fields.text("name");
  read_call(fields, result.request);
  if (!object.contains("inputs") && takes_inputs(result.request.op)) throw fields.missing("inputs");
  result.request.then = read_later_steps(fields, what);
  if (object.contains("kernel") && !result.request.then.empty())
    throw bad_input(R"({}: "kernel" takes one operator, so it does not go with "then")", what);
  if (object.contains("kernel")) result.request.kernel = read_kernel(object["kernel"], what + ": \"kernel\"");
  result.request.folder = result.file.parent_path();
  result.request.seed = fields.count("seed").value_or(0);
  result.expect = fields.sources("expect");
  result.request.outputs = static_cast<int>(result.expect.size());
  result.tolerance = {fields.non_negative("atol"), fields.non_negative("rtol"), fields.count("ulp")};
  const Json* refused = fields.find("refused", &Json::is_boolean, "true or false");
  result.refused = refused != nullptr && refused->get<bool>();
  result.xfail = fields.patterns("xfail");
}

std::vector<Case> cases_in(const Json& document, const fs::path& file) {
  const std::string what = file.string();
  if (document.contains("report")) throw bad_input("{}: this is a report; wanted a case file", what);
  require_known_version(document, 1, what);
  require_known_keys(document, std::vector<std::string>{"cases", "version", "comment"}, what);
  const Fields fields(document, what);
  const Json* list = fields.find("cases", &Json::is_array, "a list of cases");
  if (list == nullptr) throw fields.missing("cases");

  std::vector<Case> cases;
  std::set<std::string> names;
  for (const Json& object : *list) {
    Case& next = cases.emplace_back();
    const bool named = object.contains("name") && object["name"].is_string();
    next.name = named ? object["name"].get<std::string>() : fmt::format("#{}", cases.size());
    next.file = file;
    const std::string label = fmt::format("{}: case '{}'", what, printable(next.name));
    try {
      if (!names.insert(next.name).second)
        throw bad_input("{}: the name is repeated; each case needs its own", label);
      read_case(object, label, next);
    } catch (const Error& error) {
      next.error = error.what();
    }
  }
  return cases;
}

/// Whether a value is a case or holds one, but for one misspelt key. A report's rows have many other keys.
bool holds_a_case(const Json& value) {
  if (value.is_object() && value.contains("op") && value.size() > 1) {
    const auto known =
        std::ranges::count_if(case_keys(), [&](const std::string& key) { return value.contains(key); });
    if (known > 1 && known + 1 >= std::ssize(value)) return true;
  }
  return value.is_structured() && std::any_of(value.begin(), value.end(), holds_a_case);
}

/// A folder also has parameter files, reports and other programs' files, which are passed over.
bool is_meant_as_cases(const Json& document) {
  if (document.contains("report")) return false;
  if (!document.is_object()) return holds_a_case(document);
  for (const auto& item : document.items()) {
    if (fold_name(item.key()) == "cases" || fold_name(item.key()) == "case") return true;
  }
  return holds_a_case(document);
}

class Finder {
 public:
  void add(const fs::path& path) {
    std::error_code error;
    if (fs::is_directory(path, error)) {
      add_folder(path);
    } else {
      add_file(path, Origin::named);
    }
  }

  CaseSet take() { return std::move(found_); }

 private:
  enum class Origin { named, found };

  /// A file that is reached twice runs once, and links that form a loop end.
  bool is_new(const fs::path& path) {
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    return error || seen_.insert(real).second;
  }

  void add_folder(const fs::path& folder) {
    if (!is_new(folder)) return;
    std::vector<fs::path> entries;
    try {
      entries.assign(fs::directory_iterator(folder), {});
    } catch (const fs::filesystem_error& error) {
      found_.bad_files.push_back(
          {folder, fmt::format("cannot read {}: {}", folder.string(), error.code().message())});
    }
    std::ranges::sort(entries);
    if (std::ranges::count(entries, folder / "test_data_set_0") > 0 &&
        std::ranges::count(entries, folder / "model.onnx") == 0)
      found_.bad_files.push_back(
          {folder, fmt::format("{} has test_data_set_0, but no model.onnx", folder.string())});
    for (const fs::path& entry : entries) {
      std::error_code error;
      // macOS leaves a "._x.json" of metadata beside each file that it copies.
      if (entry.filename().string().starts_with("._")) continue;
      // The shell has just emptied it, for this command's report.
      if (fs::equivalent(entry, "/dev/stdout", error)) continue;
      if (fs::is_directory(entry, error)) {
        add_folder(entry);
      } else if (fold_name(entry.extension().string()) == ".json" && !fs::is_other(entry, error)) {
        add_file(entry, Origin::found);
      }
    }
  }

  void add_file(const fs::path& file, Origin origin) {
    if (!is_new(file)) return;
    try {
      const Json document = read_json_file(file);
      if (origin == Origin::found && !is_meant_as_cases(document)) return;
      std::ranges::move(cases_in(document, file), std::back_inserter(found_.cases));
    } catch (const Error& error) {
      found_.bad_files.push_back({file, error.what()});
    }
  }

  CaseSet found_;
  std::set<fs::path> seen_;
};

}  // namespace

std::vector<Case> parse_cases(std::string_view text, const fs::path& file) {
  return cases_in(parse_json(text, file.string()), file);
}

CaseSet find_cases(std::span<const std::string> paths) {
  Finder finder;
  for (const std::string& path : paths) finder.add(path);
  CaseSet found = finder.take();
  const auto archives = std::make_shared<ArchiveCache>();
  for (Case& test : found.cases) {
    test.request.archives = archives;
    try {
      test.expect = expand_goldens(test.expect, test.request);
      test.request.outputs = static_cast<int>(test.expect.size());
    } catch (const Error&) {
      continue;  // Running the case meets the same error, and reports it.
    }
  }
  mark_expected_inputs(found.cases);
  return found;
}

bool glob_matches(const std::string& pattern, const std::string& text) {
  return pattern == text || fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

bool passes_filters(std::span<const std::string> filters, const std::string& name) {
  const auto matches = [&](const std::string& filter) { return glob_matches(filter, name); };
  return filters.empty() || std::ranges::any_of(filters, matches);
}

std::vector<fs::path> files_named(const CaseSet& found) {
  std::vector<fs::path> files;
  for (const CaseSet::BadFile& bad : found.bad_files) files.push_back(bad.file);
  for (const Case& test : found.cases) {
    Request request = test.request;
    request.inputs.insert(request.inputs.end(), test.expect.begin(), test.expect.end());
    std::ranges::move(files_named(request), std::back_inserter(files));
    files.push_back(test.file);
  }
  return files;
}

}  // namespace tensorop
