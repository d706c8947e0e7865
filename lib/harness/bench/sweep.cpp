#include "harness/bench/sweep.hpp"

#include <algorithm>
#include <cctype>

#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

constexpr std::size_t most_points = 10000;

Error bad_sweep(std::string_view text, std::string_view wanted) {
  return bad_input("--sweep is '{}'; wanted {}", text, wanted);
}

std::vector<std::string> range_values(std::string_view range, std::string_view whole) {
  const std::size_t dots = range.find("..");
  const std::size_t colon = std::min(range.find(':', dots), range.size());
  const std::string_view step_text = colon == range.size() ? "1" : range.substr(colon + 1);
  const bool multiplies = step_text.starts_with('x');
  const auto first = parse_number<std::int64_t>(range.substr(0, dots));
  const auto last = parse_number<std::int64_t>(range.substr(dots + 2, colon - dots - 2));
  const auto step = parse_number<std::int64_t>(step_text.substr(multiplies ? 1 : 0));
  if (!first || !last || !step) throw bad_sweep(whole, "integers, as in K=64..4096:64 or K=64..4096:x2");
  if (*first > *last) throw bad_sweep(whole, "the lesser bound first");
  if (multiplies && (*step < 2 || *first < 1))
    throw bad_sweep(whole, "a factor of 2 or more, and a start of 1 or more");
  if (*step < 1) throw bad_sweep(whole, "a step of 1 or more");

  std::vector<std::string> values;
  for (std::int64_t value = *first; value <= *last;) {
    if (values.size() == most_points) throw bad_sweep(whole, fmt::format("at most {} values", most_points));
    values.push_back(std::to_string(value));
    if (multiplies ? __builtin_mul_overflow(value, *step, &value)
                   : __builtin_add_overflow(value, *step, &value))
      break;
  }
  return values;
}

std::vector<std::string> listed_values(std::string_view list, std::string_view whole) {
  std::vector<std::string> values;
  for (std::size_t start = 0; start <= list.size(); start += values.back().size() + 1) {
    values.emplace_back(list.substr(start, list.find(',', start) - start));
    if (values.back().empty()) throw bad_sweep(whole, "no empty value");
  }
  return values;
}

void replace_all(std::string& text, const std::string& from, const std::string& to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

/// All that may hold a placeholder, but for a user's kernel's.
std::vector<std::string*> call_texts(Request& request) {
  std::vector<std::string*> texts;
  for (auto* list : {&request.inputs, &request.params}) {
    for (std::string& text : *list) texts.push_back(&text);
  }
  for (Request& step : request.then) std::ranges::copy(call_texts(step), std::back_inserter(texts));
  return texts;
}

void bind(SweepPoint& point, const std::string& name, const std::string& value) {
  const std::string placeholder = "{" + name + "}";
  const bool numeric = value.find_first_not_of("0123456789-.") == std::string::npos;
  for (std::string* text : call_texts(point.request)) {
    // A case file can hold the placeholder only as a JSON string.
    if (numeric) replace_all(*text, '"' + placeholder + '"', value);
    replace_all(*text, placeholder, value);
  }
  for (std::string* text : point.request.kernel.texts()) replace_all(*text, placeholder, value);
  point.bindings.push_back({name, value});
}

}  // namespace

Sweep parse_sweep(std::string_view text) {
  const std::size_t equals = text.find('=');
  const std::string_view name = text.substr(0, equals);
  const auto in_name = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (equals == std::string_view::npos || name.empty() || !std::ranges::all_of(name, in_name)) {
    throw bad_sweep(text, "a name and its values, as in K=1,2,4, K=64..4096:64 or K=64..4096:x2");
  }
  const std::string_view values = text.substr(equals + 1);
  const bool is_range =
      values.find("..") != std::string_view::npos && values.find(',') == std::string_view::npos;
  return {std::string(name), is_range ? range_values(values, text) : listed_values(values, text)};
}

bool mentions(const Request& request, const Sweep& sweep) {
  const auto has_it = [&](const std::string* text) {
    return text->find("{" + sweep.name + "}") != std::string::npos;
  };
  Request copy = request;
  return std::ranges::any_of(call_texts(copy), has_it) || std::ranges::any_of(copy.kernel.texts(), has_it);
}

std::vector<SweepPoint> expand_sweeps(const Request& request, std::span<const Sweep> sweeps) {
  std::vector<SweepPoint> points{{.request = request}};
  for (const Sweep& sweep : sweeps) {
    if (!mentions(request, sweep)) continue;
    if (points.size() * sweep.values.size() > most_points) {
      throw bad_input("the sweeps multiply to more than {} points; wanted fewer", most_points);
    }
    std::vector<SweepPoint> longer;
    for (const SweepPoint& point : points) {
      for (const std::string& value : sweep.values) bind(longer.emplace_back(point), sweep.name, value);
    }
    points = std::move(longer);
  }
  return points;
}

}  // namespace tensorop
