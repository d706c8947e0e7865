#include "reference/einsum.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "reference/sum.hpp"
#include "reference/tabulate.hpp"
#include "reference/tile_product.hpp"
#include "tensor/box.hpp"

namespace tensorop::reference {
namespace {

/// An einsum of slices of the operands, which gives a box of the output.
struct EinsumPiece : Einsum {
  const Einsum* whole;  ///< It decides how to sum, so that an element does not depend on its piece.
  std::map<int, std::int64_t> firsts;  ///< Where the labels that are cut start.
};

bool is_in_all_operands(const Einsum& form, int label) {
  return std::ranges::all_of(form.operands,
                             [&](const Labels& labels) { return std::ranges::count(labels, label) > 0; });
}

/// What `numbers_of` gives for each piece of a range, in a row.
template <typename NumbersOf>
auto by_pieces(const Einsum& form, Range range, const NumbersOf& numbers_of) {
  const Shape shape = form.shape_of(form.output);
  const Shape strides = dense_strides(shape);
  double terms = 1;
  for (const auto& [label, extent] : form.extents)
    if (std::ranges::count(form.output, label) == 0)
      terms *= static_cast<double>(std::max<std::int64_t>(extent, 1));
  const auto in_cache = static_cast<std::int64_t>(0x1p15 / terms);
  decltype(numbers_of(EinsumPiece{})) all;
  all.reserve(range.count);
  while (std::ssize(all) < range.count) {
    const std::int64_t index = range.first + std::ssize(all);
    const std::int64_t left = range.count - std::ssize(all);
    const Shape at = coordinates_at(index, shape);
    EinsumPiece piece{form, &form};
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const int label = form.output[axis];
      const std::int64_t whole_steps = index % strides[axis] == 0 ? left / strides[axis] : 0;
      // Pieces along a batch share no work, so they may as well be small.
      const std::int64_t most = is_in_all_operands(form, label) ? in_cache / strides[axis] : shape[axis];
      piece.firsts[label] = at[axis];
      piece.extents[label] = std::max<std::int64_t>(std::min({whole_steps, most, shape[axis] - at[axis]}), 1);
      if (whole_steps > 0) break;
    }
    const auto numbers = numbers_of(piece);
    all.insert(all.end(), numbers.begin(), numbers.end());
  }
  return all;
}

template <typename Number>
struct Labelled {
  Labels labels;
  Shape shape;
  std::vector<Number> numbers;

  /// Where each combination of some labels lies, in C order.
  [[nodiscard]] Shape offsets(const Einsum& form, const Labels& some) const {
    const Shape strides = dense_strides(shape);
    Shape all{0};
    for (const int label : some) {
      std::int64_t stride = 0;
      for (std::size_t axis = 0; axis < labels.size(); ++axis)
        stride += labels[axis] == label && shape[axis] != 1 ? strides[axis] : 0;
      const std::int64_t extent = form.extents.at(label);
      Shape longer;
      longer.reserve(all.size() * extent);
      for (const std::int64_t offset : all)
        for (std::int64_t i = 0; i < extent; ++i) longer.push_back(offset + i * stride);
      all = std::move(longer);
    }
    return all;
  }
};

/// A matrix of an operand's elements.
template <typename Number>
struct Picked {
  const Number* first;
  const Shape& rows;
  const Shape& columns;
  std::int64_t whole_lines;  ///< A first factor's rows in the whole einsum, or a second's columns.

  [[nodiscard]] Number at(std::int64_t row, std::int64_t column) const {
    return first[rows[row] + columns[column]];
  }
  void operator()(Range some_rows, Range some_columns, Panel to) const {
    for (std::int64_t i = 0; i < some_rows.count; ++i)
      for (std::int64_t j = 0; j < some_columns.count; ++j)
        to.row(i)[j] = at(some_rows.first + i, some_columns.first + j);
  }
};

template <typename Number>
void multiply_picked(const Picked<Number>& a, const Picked<Number>& b, Number* result) {
  const std::int64_t width = std::ssize(b.columns);
  if constexpr (std::is_same_v<Number, double>) {
    if (a.whole_lines > 1 && b.whole_lines > 1) {
      return multiply_tiles(a, b, {0, std::ssize(a.rows)}, {0, width}, std::ssize(b.rows), Terms::plain,
                            [&](std::int64_t row, Range some, const double* sums) {
                              std::copy_n(sums, some.count, result + row * width + some.first);
                            });
    }
  }
  for (std::int64_t i = 0; i < std::ssize(a.rows); ++i) {
    for (std::int64_t j = 0; j < width; ++j) {
      std::conditional_t<std::is_same_v<Number, double>, long double, Bits> sum = 0;
      for (std::int64_t k = 0; k < std::ssize(b.rows); ++k) sum += a.at(i, k) * b.at(k, j);
      result[i * width + j] = static_cast<Number>(sum);
    }
  }
}

/// Sum::drift of each element, where a BLAS would add one term after the other.
void drifts_of_picked(const Picked<double>& a, const Picked<double>& b, double* result) {
  const std::int64_t width = std::ssize(b.columns);
  if (!is_summed_in_turn(a.whole_lines, b.whole_lines, std::ssize(b.rows))) return;
  for (std::int64_t i = 0; i < std::ssize(a.rows) * width; ++i) {
    Sum sum;
    for (std::int64_t k = 0; k < std::ssize(b.rows); ++k) sum.add(a.at(i / width, k) * b.at(k, i % width));
    result[i] = sum.drift();
  }
}

template <typename Number>
Labelled<Number> contracted(const EinsumPiece& form, const Labelled<Number>& a, const Labelled<Number>& b,
                            const Labels& kept, double& roundings,
                            decltype(&multiply_picked<Number>) multiply = multiply_picked<Number>) {
  std::set<int> all(a.labels.begin(), a.labels.end());
  all.insert(b.labels.begin(), b.labels.end());
  Labels batch;
  Labels rows;
  Labels columns;
  Labels summed;
  for (const int label : all) {
    const bool in_a = std::ranges::count(a.labels, label) > 0;
    const bool in_b = std::ranges::count(b.labels, label) > 0;
    (std::ranges::count(kept, label) == 0 ? summed : !in_b ? rows : in_a ? batch : columns).push_back(label);
  }
  Labelled<Number> result{batch};
  for (const Labels* part : {&rows, &columns})
    result.labels.insert(result.labels.end(), part->begin(), part->end());
  result.shape = form.shape_of(result.labels);
  result.numbers.resize(product(result.shape));
  if (result.numbers.empty() || a.numbers.empty() || b.numbers.empty()) return result;
  const std::array of_a{a.offsets(form, batch), a.offsets(form, rows), a.offsets(form, summed)};
  const std::array of_b{b.offsets(form, batch), b.offsets(form, summed), b.offsets(form, columns)};
  roundings += cancellation_roundings(std::ssize(of_a[2]));
  const std::int64_t whole_rows = product(form.whole->shape_of(rows));
  const std::int64_t whole_columns = product(form.whole->shape_of(columns));
  for (std::size_t i = 0; i < of_a[0].size(); ++i) {
    multiply({&a.numbers[of_a[0][i]], of_a[1], of_a[2], whole_rows},
             {&b.numbers[of_b[0][i]], of_b[1], of_b[2], whole_columns},
             &result.numbers[i * of_a[1].size() * of_b[2].size()]);
  }
  return result;
}

template <typename Number>
std::vector<Number> in_output_order(const Einsum& form, const Labelled<Number>& last) {
  std::vector<Number> result;
  result.reserve(last.numbers.size());
  for (const std::int64_t offset : last.offsets(form, form.output)) result.push_back(last.numbers[offset]);
  return result;
}

template <typename Read>
auto operand_of(const EinsumPiece& form, std::span<const Tensor> inputs, int operand, const Read& read) {
  using Number = decltype(read(inputs[0], 0));
  const Tensor& input = inputs[operand];
  Labelled<Number> result{form.operands[operand], input.shape()};
  Shape first(result.shape.size());
  for (std::size_t axis = 0; axis < first.size(); ++axis) {
    const int label = result.labels[axis];
    if (result.shape[axis] == 1 || !form.firsts.contains(label)) continue;
    first[axis] = form.firsts.at(label);
    result.shape[axis] = form.extents.at(label);
  }
  result.numbers.resize(product(result.shape));
  auto next = result.numbers.begin();
  for_each_run(box_in(input.shape(), 1, first, result.shape), {0, std::ssize(result.numbers)},
               [&](std::int64_t start, std::int64_t count) {
                 for (std::int64_t i = start; i < start + count; ++i) *next++ = read(input, i);
               });
  return result;
}

template <typename Read>
auto after_first_step(const EinsumPiece& form, std::span<const Tensor> inputs, double& roundings,
                      const Read& read) {
  const Einsum::Step& step = form.steps.front();
  auto first = operand_of(form, inputs, step.operand, read);
  const auto is_kept = [&](int label) { return std::ranges::count(step.kept, label) > 0; };
  if (form.steps.size() == 1 || !std::ranges::all_of(first.labels, is_kept))
    return contracted(form, {{}, {}, {1}}, first, step.kept, roundings);
  roundings += cancellation_roundings(1);
  return first;
}

template <typename Read>
auto summed_products(const EinsumPiece& form, std::span<const Tensor> inputs, double& roundings,
                     const Read& read) {
  auto held = after_first_step(form, inputs, roundings, read);
  for (const Einsum::Step& step : std::span(form.steps).subspan(1))
    held = contracted(form, held, operand_of(form, inputs, step.operand, read), step.kept, roundings);
  return in_output_order(form, held);
}

constexpr auto plain_value = [](const Tensor& input, std::int64_t i) { return input.value(i); };

/// Of a product of two operands; zeros for any other.
std::vector<double> drifts_of(const EinsumPiece& form, std::span<const Tensor> inputs) {
  if (form.steps.size() != 2) return std::vector<double>(product(form.shape_of(form.output)));
  double unused = 0;
  const Einsum::Step& last = form.steps[1];
  return in_output_order(form, contracted(form, after_first_step(form, inputs, unused, plain_value),
                                          operand_of(form, inputs, last.operand, plain_value), last.kept,
                                          unused, drifts_of_picked));
}

Labelled<double> squared(Labelled<double> each) {
  for (double& number : each.numbers) number *= number;
  return each;
}

/// For a tool that takes the operands in `order`, and rounds each tensor on the way: the sum of the squares
/// of what those tensors' elements add to each result. Empty where no tool would have room for them.
std::vector<double> squares_on_the_way(const EinsumPiece& form, std::span<const Tensor> inputs,
                                       const std::vector<int>& order) {
  std::int64_t room = std::max<std::int64_t>(1 << 22, product(form.whole->shape_of(form.output)));
  for (const Tensor& input : inputs) room = std::max(room, input.elements());
  double unused = 0;
  const Labelled<double> one{{}, {}, {1}};
  Labelled<double> held = one;
  Labelled<double> squares{{}, {}, {0}};
  const auto add = [&](const Labelled<double>& more) {
    std::ranges::transform(squares.numbers, more.numbers, squares.numbers.begin(), std::plus());
  };
  for (auto place = order.begin(); place != order.end(); ++place) {
    Labels kept = form.output;
    for (const int later : std::span(place + 1, order.end()))
      kept.insert(kept.end(), form.operands[later].begin(), form.operands[later].end());
    Labels shared = kept;
    shared.insert(shared.end(), held.labels.begin(), held.labels.end());
    const Labels& given = form.operands[*place];
    double size = 1;
    for (const auto& [label, extent] : form.whole->extents) {
      const bool is_met = std::ranges::count(given, label) + std::ranges::count(held.labels, label) > 0;
      if (is_met && std::ranges::count(kept, label) > 0) size *= static_cast<double>(extent);
    }
    if (size > static_cast<double>(room)) return {};

    // Labels that only this operand has are summed first.
    const Labelled<double> next =
        contracted(form, one, operand_of(form, inputs, *place, plain_value), shared, unused);
    squares = contracted(form, squares, squared(next), kept, unused);
    if (next.labels.size() < std::set(given.begin(), given.end()).size())
      add(contracted(form, squared(held), squared(next), kept, unused));
    held = contracted(form, held, next, kept, unused);
    if (place != order.begin()) add(squared(held));
  }
  return in_output_order(form, squares);
}

/// What rounding the tensors on the way costs each result, as a random walk: in our order, or from either
/// end.
std::vector<double> walks_on_the_way(const EinsumPiece& form, std::span<const Tensor> inputs) {
  std::vector<double> walks(product(form.shape_of(form.output)));
  const auto sums_alone = [&](const auto& entry) {
    const auto has = [&](const Labels& labels) { return std::ranges::count(labels, entry.first) > 0; };
    return !has(form.output) && std::ranges::count_if(form.operands, has) == 1;
  };
  if (inputs.size() == 1 || (inputs.size() == 2 && std::ranges::none_of(form.extents, sums_alone)))
    return walks;
  std::vector<int> ours;
  for (const Einsum::Step& step : form.steps) ours.push_back(step.operand);
  std::vector<int> written = ours;
  std::ranges::sort(written);
  for (const std::vector<int>& order :
       std::set{ours, written, std::vector(written.rbegin(), written.rend())}) {
    const std::vector<double> squares = squares_on_the_way(form, inputs, order);
    for (std::size_t i = 0; i < squares.size(); ++i) walks[i] = std::max(walks[i], std::sqrt(squares[i]));
  }
  return walks;
}

std::vector<double> bounds_of_piece(const EinsumPiece& form, std::span<const Tensor> inputs,
                                    const Roundoffs& roundoffs) {
  double own = 0;
  auto each = summed_products(form, inputs, own,
                              [](const Tensor& input, std::int64_t i) { return std::abs(input.value(i)); });
  // Tensor cores truncate as they add. Other tools round each step's result to the data's type.
  const bool narrow = size_of(inputs[0].dtype()) == 2;
  if (narrow) own *= 4;
  const std::vector<double> walks =
      narrow && roundoffs.narrow > 0 ? walks_on_the_way(form, inputs) : std::vector<double>(each.size());
  const std::vector<double> drifts =
      !narrow && roundoffs.textbook > 0 ? drifts_of(form, inputs) : std::vector<double>(each.size());
  for (std::size_t i = 0; i < each.size(); ++i) {
    const double stored = std::min(3 * walks[i], static_cast<double>(inputs.size()) * each[i]);
    each[i] = roundoffs.bound(
        {0, Loss{own * each[i], own * each[i], stored} * rounding(1) + Loss{.textbook = drifts[i]}});
  }
  return each;
}

}  // namespace

Shape Einsum::shape_of(const Labels& labels) const {
  Shape shape;
  for (const int label : labels) shape.push_back(extents.at(label));
  return shape;
}

Answer einsum(const Einsum& form, std::span<const Tensor> inputs, Range range) {
  const DType type = inputs[0].dtype();
  const bool only_moves = inputs.size() == 1 && std::ranges::all_of(form.extents, [&](const auto& entry) {
                            return entry.second == 1 || std::ranges::count(form.output, entry.first) > 0;
                          });
  const auto sums_of = [&](const auto& read) {
    double unused = 0;
    return by_pieces(form, range,
                     [&](const EinsumPiece& piece) { return summed_products(piece, inputs, unused, read); });
  };
  if (!is_float(type) || only_moves) {
    const auto bits = sums_of([](const Tensor& input, std::int64_t i) { return input.bits(i); });
    return tabulate(type, {0, range.count}, [&](std::int64_t i) { return bits[i]; });
  }
  const std::vector<double> sums = sums_of(plain_value);
  return {tabulate(type, {0, range.count}, [&](std::int64_t i) { return float_bits(type, sums[i]); }),
          [form, range, kept = std::vector(inputs.begin(), inputs.end())](const Roundoffs& roundoffs) {
            return by_pieces(form, range, [&](const EinsumPiece& piece) {
              return bounds_of_piece(piece, kept, roundoffs);
            });
          }};
}

}  // namespace tensorop::reference
