#include "ops/param_text.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace tensorop {
namespace {

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

/// JSON where the text is JSON, and otherwise a string.
Json parse_word(std::string_view text) {
  constexpr std::ptrdiff_t deepest = 16;  // Copying or printing a value recurses into it.
  if (text == "-0") return -0.0;
  if (text == "True" || text == "False") return text == "True";
  if (std::ranges::count(text, '[') + std::ranges::count(text, '{') > deepest) return text;
  // People also write +1, .5 and 5., which JSON lacks.
  std::string spelt(text.starts_with('+') ? text.substr(1) : text);
  if (spelt.starts_with('.') || spelt.starts_with("-.")) spelt.insert(spelt.find('.'), "0");
  if (spelt.size() > 1 && spelt.ends_with('.')) spelt += '0';
  Json value = Json::parse(spelt, nullptr, false);
  return value.is_discarded() ? Json(text) : value;
}

Json parse_list(std::string_view text) {
  const bool bracketed =
      (text.starts_with('[') && text.ends_with(']')) || (text.starts_with('(') && text.ends_with(')'));
  if (!bracketed && text.find(',') == std::string_view::npos) return parse_word(text);
  std::string_view rest = bracketed ? trimmed(text.substr(1, text.size() - 2)) : text;
  Json list = Json::array();
  while (!rest.empty()) {
    const std::size_t comma = std::min(rest.find(','), rest.size());
    list.push_back(parse_word(trimmed(rest.substr(0, comma))));
    rest = trimmed(rest.substr(std::min(comma + 1, rest.size())));
  }
  return list;
}

}  // namespace

Json parse_param(const ParamSchema& param, std::string_view text) {
  if (text.starts_with('@')) return text;
  if (param.kind == ParamKind::text || param.kind == ParamKind::choice) {
    return text.starts_with('"') ? parse_word(text) : Json(text);
  }
  return parse_list(trimmed(text));
}

}  // namespace tensorop
