#include "io/formats/literal.hpp"

#include <algorithm>
#include <cmath>

#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

std::optional<double> literal_number(std::string_view word) {
  if (fold_name(word) == "true" || fold_name(word) == "false") return fold_name(word) == "true" ? 1 : 0;
  return parse_number<double>(word);
}

struct Literal {
  Shape shape;
  std::vector<std::string> words;

  explicit Literal(std::string_view text) {
    const auto malformed = [&](std::string_view wanted) {
      return bad_input("the literal {} is malformed; wanted {}", printable(text), wanted);
    };
    Shape counts;  // Of the lists that are open.
    bool ended = false;
    for (std::size_t at = 0; (at = text.find_first_not_of(" \t\r\n,\"", at)) != std::string_view::npos;
         ++at) {
      if (ended || (text[at] == ']' && counts.empty()))
        throw malformed("one number, or one list in brackets");
      if (text[at] != ']' && !counts.empty()) ++counts.back();
      if (text[at] == '[') {
        counts.push_back(0);
        if (counts.size() > shape.size() && (!words.empty() || shape.size() == max_rank))
          throw malformed("rows of one depth");
        shape.resize(std::max(shape.size(), counts.size()), -1);
        continue;
      }
      if (text[at] == ']') {
        std::int64_t& extent = shape[counts.size() - 1];
        if (extent >= 0 && extent != counts.back()) throw malformed("rows of one length");
        extent = counts.back();
        counts.pop_back();
      } else {
        const std::string_view word = text.substr(at, text.find_first_of(" \t\r\n,\"[]", at) - at);
        if (!literal_number(word)) throw malformed(fmt::format("numbers, and not '{}'", printable(word)));
        if (counts.size() != shape.size()) throw malformed("rows of one depth");
        words.emplace_back(word);
        at += word.size() - 1;
      }
      ended = counts.empty();
    }
    if (!ended) throw malformed("a ']' for each '['");
  }
};

// Nothing where the type cannot hold it.
std::optional<Bits> literal_bits(const std::string& word, DType type) {
  const double real = literal_number(word).value_or(NAN);
  if (is_float(type)) return is_in_range(type, real) ? std::optional(float_bits(type, real)) : std::nullopt;
  if (const auto whole = parse_number<Bits>(word)) return whole <= highest_of(type) ? whole : std::nullopt;
  // From 2^53 on, a number written with a point may already have been rounded.
  std::optional<std::int64_t> whole = parse_number<std::int64_t>(word);
  if (!whole && real == std::trunc(real) && std::abs(real) < 0x1p53) whole = static_cast<std::int64_t>(real);
  if (!whole || *whole < lowest_of(type) || std::cmp_greater(*whole, highest_of(type))) return std::nullopt;
  return static_cast<Bits>(*whole);
}

}  // namespace

bool is_literal(std::string_view text) {
  // "[1] photo.png" is a file that is missing.
  const bool is_list =
      text.starts_with('[') && (text.ends_with(']') || text.find(']') == std::string_view::npos);
  return is_list || literal_number(text);
}

Shape literal_shape(std::string_view text) {
  return Literal(text).shape;
}

TensorSource open_literal(std::string_view text, DType type) {
  const Literal literal(text);
  Tensor tensor(TensorInfo{type, literal.shape});
  for (std::int64_t i = 0; i < tensor.elements(); ++i) {
    const std::optional<Bits> bits = literal_bits(literal.words[i], type);
    if (!bits) {
      const std::string range = is_float(type) ? ""
                                               : fmt::format(": it has whole numbers from {} to {}",
                                                             lowest_of(type), highest_of(type));
      throw bad_input("the literal {} must be {} there, which cannot hold {}{}", printable(text),
                      name_of(type), printable(literal.words[i]), range);
    }
    tensor.set_bits(i, *bits);
  }
  return {
      .name = "the literal " + printable(text), .format = "literal", .info = tensor.info(), .load = [tensor] {
        return tensor;
      }};
}

}  // namespace tensorop
