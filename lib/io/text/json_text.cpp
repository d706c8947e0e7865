#include "io/text/json_text.hpp"

#include <fmt/ranges.h>
#include <algorithm>
#include <cctype>
#include <memory>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "io/files/input_file.hpp"
#include "io/formats/file_kind.hpp"
#include "io/text/encoding.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

constexpr int max_json_depth = 64;

/// "line 3, column 7", counting characters from 1.
std::string place(std::string_view text, std::size_t offset) {
  int line = 1;
  int column = 1;
  for (std::size_t i = 0; i < std::min(offset, text.size()); ++i) {
    if (text[i] == '\n' || (text[i] == '\r' && !text.substr(i).starts_with("\r\n"))) {
      ++line;
      column = 1;
    } else if ((text[i] & 0xc0) != 0x80) {
      ++column;
    }
  }
  return fmt::format("line {}, column {}", line, column);
}

/// What was probably meant, judging by the text at which the parser stopped.
std::string_view hint(std::string_view text, std::size_t offset) {
  if (offset >= text.size()) return "";
  const std::string_view here = text.substr(offset);
  const auto at = [&](auto... starts) { return (here.starts_with(starts) || ...); };
  const std::size_t previous = text.substr(0, offset).find_last_not_of(" \t\r\n");
  const char before = previous == std::string_view::npos ? ' ' : text[previous];
  if (at("'", "(", "True", "False", "None")) {
    return "; this looks like a Python dict, but JSON takes \"double quotes\", [lists], true, false and null "
           "(json.dumps writes those)";
  }
  if (at("NaN", "Infinity")) return R"(; write "nan", "inf" or "-inf", in quotes)";
  if (at("}", "]") && before == ',') return "; remove the comma before this";
  if (at("```")) return "; remove the Markdown fence round it";
  if (at("#")) return "; comments start with // or /*";
  if (at("\u201c", "\u201d", "\u2018", "\u2019")) return "; replace typographic quotes with plain ones";
  if (at("\u00a0")) return "; this is a no-break space";
  if (std::isalpha(static_cast<unsigned char>(here.front())) != 0 &&
      (before == '{' || before == ',' || before == ':')) {
    return "; keys and text need \"double quotes\" (in a shell, put 'single quotes' round the whole)";
  }
  return "";
}

/// Builds the value. The library's own builder takes any depth, keeps the last of two equal keys, and needs
/// quadratic time for an ordered object.
class Builder final : public nlohmann::json_sax<Json> {
 public:
  Builder(std::string_view text, std::string_view what)
      : text_(text), what_(what), stream_(std::string(text)) {}

  Json build() {
    // The library takes a zero byte for the end.
    if (const std::size_t zero = text_.find('\0'); zero != std::string_view::npos) {
      throw fault(zero, "a zero byte; this is not JSON text in UTF-8");
    }
    Json::sax_parse(stream_, this, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
    return std::move(root_);
  }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  // Only "-0" arrives as a signed zero.
  bool number_integer(std::int64_t value) override { return value == 0 ? add(-0.0) : add(value); }
  bool number_unsigned(std::uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override {
    if (value.find('\0') != std::string::npos) throw fault(last_read(), "text may not hold \\u0000");
    return add(std::move(value));
  }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }

  bool key(std::string& name) override {
    if (!open_.back().seen.insert(name).second) {
      throw fault(last_read(), fmt::format("the key \"{}\" is repeated", printable(name)));
    }
    open_.back().keys.push_back(std::move(name));
    return true;
  }

  bool end_object() override {
    Container items = close();
    Json::object_t object;
    object.reserve(items.keys.size());
    for (std::size_t i = 0; i < items.keys.size(); ++i) {
      object.emplace_back(std::move(items.keys[i]), std::move(items.values[i]));
    }
    return add(std::move(object));
  }

  bool end_array() override { return add(close().values); }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& error) override {
    // What follows the library's own prefixes, without its echo of the input.
    std::string_view reason = error.what();
    const std::size_t dash = reason.find(" - ");
    reason.remove_prefix(dash == std::string_view::npos ? reason.find("] ") + 2 : dash + 3);
    reason = reason.substr(0, reason.find("; last read"));
    const std::size_t offset = std::max<std::size_t>(position, 1) - 1;
    throw fault(offset, fmt::format("not valid JSON: {}{}", printable(reason, 120), hint(text_, offset)));
  }

 private:
  struct Container {
    std::vector<std::string> keys;
    std::set<std::string> seen;
    Json::array_t values;
  };

  [[nodiscard]] Error fault(std::size_t offset, std::string_view message) const {
    return bad_input("{}, {}: {}", what_, place(text_, offset), message);
  }

  std::size_t last_read() { return static_cast<std::size_t>(stream_.tellg()) - 1; }

  bool add(Json value) {
    if (open_.empty()) {
      root_ = std::move(value);
    } else {
      open_.back().values.push_back(std::move(value));
    }
    return true;
  }

  bool open() {
    if (std::ssize(open_) == max_json_depth) {
      throw fault(last_read(),
                  fmt::format("JSON is nested deeper than the limit of {} levels", max_json_depth));
    }
    open_.emplace_back();
    return true;
  }

  Container close() {
    Container items = std::move(open_.back());
    open_.pop_back();
    return items;
  }

  std::string_view text_;
  std::string_view what_;
  std::istringstream stream_;
  std::vector<Container> open_;
  Json root_;
};

}  // namespace

Json parse_json(std::string_view text, std::string_view what) {
  const std::string utf8 = to_utf8(text, what);
  if (utf8.find_first_not_of(" \t\r\n") == std::string::npos)
    throw bad_input("{} is empty, where JSON is needed", what);
  if (utf8.starts_with(git_lfs_magic)) throw git_lfs_error(what);
  return Builder(utf8, what).build();
}

Json read_json_file(const std::filesystem::path& path) {
  InputFile file(path);
  if (file.size_up_to(max_json_bytes + 1) > max_json_bytes) {
    throw bad_input("{} is beyond the limit of {} for JSON text", file.name(), format_bytes(max_json_bytes));
  }
  return parse_json(file.prefix(max_json_bytes), path.string());
}

void require_known_keys(const Json& object, std::span<const std::string> known, std::string_view what) {
  if (!object.is_object()) throw bad_input("{} must be a JSON object, not {}", what, brief_json(object));
  for (const auto& item : object.items()) {
    if (std::ranges::find(known, item.key()) != known.end()) continue;
    const std::string key = printable(item.key());
    throw bad_input(R"({}: unknown key "{}"; did you mean "{}"? The keys are {})", what, key,
                    nearest_name(key, known), fmt::join(known, ", "));
  }
}

void require_known_version(const Json& document, int latest, std::string_view what) {
  if (!document.contains("version")) return;
  const Json& version = document["version"];
  if (version.is_number_unsigned() && version >= 1 && version <= latest) return;
  throw bad_input("{}: \"version\" is {}; wanted {}, the latest that this release reads", what,
                  brief_json(version), latest);
}

std::string dump_json(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string valid_utf8(const std::string& text) {
  return Json::parse(dump_json(text)).get<std::string>();
}

std::string brief_json(const Json& value) {
  return printable(dump_json(value), 60);
}

}  // namespace tensorop
