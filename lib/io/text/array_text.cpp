#include "io/text/array_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "io/text/element_text.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

// NumPy's default print options.
constexpr std::int64_t threshold = 1000;
constexpr std::size_t line_width = 75;
constexpr int precision = 8;

constexpr std::int64_t most_rows = 40;
constexpr std::int64_t ellipsis = -1;

/// The indices shown along an axis, with `ellipsis` for those left out.
Shape shown_indices(std::int64_t extent, std::int64_t edge) {
  Shape indices;
  for (std::int64_t i = 0; i < extent; ++i) {
    if (i == edge && extent > 2 * edge) {
      indices.push_back(ellipsis);
      i = extent - edge;
    }
    indices.push_back(i);
  }
  return indices;
}

std::int64_t shown_rows(const Shape& shape, std::int64_t edge) {
  std::int64_t rows = 1;
  for (std::size_t axis = 0; axis + 1 < shape.size(); ++axis) rows *= std::min(shape[axis], 2 * edge);
  return rows;
}

std::vector<Bits> shown_elements(const TensorReader& tensor, std::int64_t edge) {
  Shape offsets{0};
  for (const std::int64_t extent : tensor.shape()) {
    Shape next;
    for (const std::int64_t offset : offsets) {
      for (const std::int64_t index : shown_indices(extent, edge)) {
        if (index != ellipsis) next.push_back(offset * extent + index);
      }
    }
    offsets = std::move(next);
  }
  std::vector<Bits> elements;
  for (const std::int64_t offset : offsets) elements.push_back(tensor.bits(offset));
  return elements;
}

std::string with_decimals(double value, int decimals, bool scientific) {
  std::string text =
      scientific ? fmt::format("{:.{}e}", value, decimals) : fmt::format("{:.{}f}", value, decimals);
  if (decimals == 0) text.insert(std::min(text.find('e'), text.size()), 1, '.');
  return text;
}

/// A finite float with the decimals that identify it, up to the precision.
std::string shortest(DType type, Bits bits, bool scientific) {
  const double exact = to_double(type, bits);
  double value = parse_number<double>(format_element(type, bits)).value_or(exact);
  const auto at = [&](double number, int decimals) {
    return parse_number<double>(with_decimals(number, decimals, scientific));
  };
  if (at(value, precision) != value) value = at(exact, precision).value_or(exact);
  int decimals = 0;
  while (decimals < precision && at(value, decimals) != value) ++decimals;
  return with_decimals(value, decimals, scientific);
}

bool wants_exponents(DType type, const std::vector<Bits>& elements) {
  double least = HUGE_VAL;
  double greatest = 0;
  for (const Bits bits : elements) {
    const double magnitude = std::abs(to_double(type, bits));
    if (magnitude == 0 || !std::isfinite(magnitude)) continue;
    least = std::min(least, magnitude);
    greatest = std::max(greatest, magnitude);
  }
  return greatest >= 1e8 || least < 1e-4 || greatest / least > 1e3;
}

/// Floats with their points in one column once they are aligned right.
std::vector<std::string> float_words(DType type, const std::vector<Bits>& elements) {
  const bool scientific = wants_exponents(type, elements);
  const auto decimals_of = [](const std::string& word) {
    return std::min(word.find('e'), word.size()) - word.find('.') - 1;
  };
  std::vector<std::string> words;
  std::size_t decimals = 0;
  std::size_t exponent_size = 0;
  for (const Bits bits : elements) {
    const bool finite = std::isfinite(to_double(type, bits));
    const std::string& word =
        words.emplace_back(finite ? shortest(type, bits, scientific) : format_element(type, bits));
    if (finite) decimals = std::max(decimals, decimals_of(word));
    if (finite && scientific) exponent_size = std::max(exponent_size, word.size() - word.find('e'));
  }
  for (std::size_t i = 0; i < words.size(); ++i) {
    const double value = to_double(type, elements[i]);
    std::string& word = words[i];
    if (!std::isfinite(value)) continue;
    if (scientific) {
      if (decimals_of(word) < decimals) word = with_decimals(value, static_cast<int>(decimals), true);
      word.insert(word.find('e') + 2, exponent_size - (word.size() - word.find('e')), '0');
    } else {
      word.append(decimals - decimals_of(word), ' ');
    }
  }
  return words;
}

std::vector<std::string> aligned_words(const TensorInfo& info, const std::vector<Bits>& elements) {
  std::vector<std::string> words;
  if (is_float(info.dtype)) {
    words = float_words(info.dtype, elements);
  } else {
    for (const Bits bits : elements) words.push_back(format_element(info.dtype, bits));
  }
  std::size_t width = info.dtype == DType::boolean && info.rank() > 0 ? std::string_view("False").size() : 0;
  for (const std::string& word : words) width = std::max(width, word.size());
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
  return words;
}

/// Puts brackets, line breaks and ellipses round the words, which come in order.
class Layout {
 public:
  Layout(const Shape& shape, std::int64_t edge, std::vector<std::string> words)
      : shape_(shape), edge_(edge), words_(std::move(words)) {}

  std::string block(std::size_t axis) {
    if (axis == shape_.size()) return words_[next_++];
    const bool innermost = axis + 1 == shape_.size();
    const std::string indent(axis + 1, ' ');
    std::string text;
    std::size_t column = indent.size();
    for (const std::int64_t index : shown_indices(shape_[axis], edge_)) {
      const std::string item = index == ellipsis ? "..." : block(axis + 1);
      if (index != 0 && !innermost) {
        text += std::string(shape_.size() - axis - 1, '\n') + indent;
      } else if (index != 0 && column + 1 + item.size() + shape_.size() > line_width) {
        text.erase(text.find_last_not_of(' ') + 1);
        text += fmt::format("\n{}", indent);
        column = indent.size();
      } else if (index != 0) {
        text += ' ';
        ++column;
      }
      text += item;
      column += item.size();
    }
    return fmt::format("[{}]", text);
  }

 private:
  const Shape& shape_;
  std::int64_t edge_;
  std::vector<std::string> words_;
  std::size_t next_ = 0;
};

}  // namespace

std::string format_array(const TensorReader& tensor) {
  if (tensor.elements() == 0) return "[]";
  std::int64_t edge = threshold;
  if (tensor.elements() > threshold) {
    for (edge = 3; edge > 1 && shown_rows(tensor.shape(), edge) > most_rows;) --edge;
    if (shown_rows(tensor.shape(), edge) > threshold) return "[...]";
  }
  return Layout(tensor.shape(), edge, aligned_words(tensor.info(), shown_elements(tensor, edge))).block(0);
}

}  // namespace tensorop
