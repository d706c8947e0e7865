#include "reference/attention.hpp"

#include <algorithm>
#include <map>

#include "reference/elementwise.hpp"
#include "reference/sum.hpp"
#include "reference/tabulate.hpp"
#include "reference/tile_product.hpp"

namespace tensorop::reference {
namespace {

using Matrix = std::vector<double>;

/// Some queries of one head.
struct Queries {
  std::int64_t sequence;
  std::int64_t head;
  Range positions;
};

/// How much of the whole each key of a row may gain or lose, with its own score at its highest and all
/// others at their lowest.
void weight_moves(std::span<const Estimate> scores, double greatest, const Roundoffs& roundoffs,
                  std::span<double> moves) {
  double highest_low = -HUGE_VAL;
  for (std::size_t key = 0; key < scores.size(); ++key) {
    // An exponential's argument is rounded, and so are the factors that later rescale it.
    const double gap = rounding(scores[key].value - greatest);
    const Loss loss =
        scores[key].loss + Loss{6 * gap + 2 * function_roundings * rounding(1), 0, gap + 2 * rounding(1)};
    // Other tools' plainer arithmetic is forgiven a factor of e. Beyond, it is just wrong.
    moves[key] = roundoffs.bound({0, {loss.own}}) +
                 std::min(roundoffs.bound({0, {0, loss.textbook, loss.narrow}}), 1.0);
    highest_low = std::max(highest_low, scores[key].value - greatest - moves[key]);
  }
  double least_sum = 0;
  for (std::size_t key = 0; key < scores.size(); ++key)
    least_sum += std::exp(scores[key].value - greatest - moves[key] - highest_low);
  for (std::size_t key = 0; key < scores.size(); ++key) {
    const double most = std::exp(scores[key].value - greatest + moves[key] - highest_low) / least_sum;
    moves[key] = most > 0 ? std::min(-most * std::expm1(-moves[key]), 1.0) : 0;
  }
}

class Attender {
 public:
  Attender(const Attention& form, std::span<const Tensor> inputs)
      : form_(form), inputs_(inputs.begin(), inputs.end()) {
    inputs_.resize(8, Tensor(TensorInfo::none()));
  }

  [[nodiscard]] DType dtype(int input) const { return inputs_[input].dtype(); }

  /// Where a row of the keys (1) or values (2) begins, with the past before the new ones.
  [[nodiscard]] std::pair<const Tensor*, std::int64_t> cached(int input, std::int64_t pair,
                                                              std::int64_t key) const {
    const std::int64_t size = input == 1 ? form_.head_size : form_.value_size;
    if (key < form_.past) return {&inputs_[input + 3], (pair * form_.past + key) * size};
    return {&inputs_[input], size * line_of(input, pair / form_.kv_heads, pair % form_.kv_heads,
                                            key - form_.past, form_.kv_heads, form_.keys - form_.past)};
  }

  [[nodiscard]] std::int64_t line_of(const Queries& rows, std::int64_t row) const {
    return line_of(0, rows.sequence, rows.head, rows.positions.first + row, form_.heads, form_.queries);
  }

  /// The queries that have a line in a range of lines, in blocks that are worth a matrix product.
  [[nodiscard]] std::vector<Queries> blocks(std::int64_t first, std::int64_t last, bool heads_last) const {
    std::map<std::pair<std::int64_t, std::int64_t>, std::vector<Range>> runs;
    const std::int64_t most = std::clamp<std::int64_t>((1 << 20) / (form_.keys + 1), 4, 128);
    for (std::int64_t line = first; line <= last; ++line) {
      const std::int64_t head = (heads_last ? line : line / form_.queries) % form_.heads;
      std::vector<Range>& own = runs[{line / form_.heads / form_.queries, head}];
      if (own.empty() || own.back().count == most)
        own.push_back({(heads_last ? line / form_.heads : line) % form_.queries, 0});
      ++own.back().count;
    }
    std::vector<Queries> all;
    for (const auto& [place, own] : runs) {
      for (const Range positions : own) all.push_back({place.first, place.second, positions});
    }
    return all;
  }

  [[nodiscard]] bool heads_last() const { return inputs_[0].info().rank() == 3; }

  /// -inf for a key that takes no part.
  [[nodiscard]] Matrix biases(const Queries& rows) const {
    const Tensor& mask = inputs_[3];
    const bool has_lengths = !inputs_[6].info().absent;
    std::int64_t seen = has_lengths ? static_cast<std::int64_t>(inputs_[6].bits(rows.sequence)) : form_.keys;
    const std::int64_t offset = has_lengths ? seen - form_.queries : form_.past;
    Shape leading = mask.shape();
    if (!mask.info().absent) seen = std::min(seen, leading.back());
    const std::int64_t width = leading.back();
    leading.pop_back();
    Matrix result(rows.positions.count * form_.keys, -HUGE_VAL);
    for (std::int64_t row = 0; row < rows.positions.count; ++row) {
      const std::int64_t query = rows.positions.first + row;
      const std::int64_t start =
          width * broadcast_index((rows.sequence * form_.heads + rows.head) * form_.queries + query,
                                  {form_.batch, form_.heads, form_.queries}, leading);
      for (std::int64_t key = 0; key < seen; ++key) {
        const std::int64_t ahead = key - query - offset;
        if ((form_.causal && ahead > 0) || (form_.right >= 0 && ahead > form_.right) ||
            (form_.left >= 0 && -ahead > form_.left))
          continue;
        const double given = mask.info().absent ? 0 : mask.value(start + key);
        result[row * form_.keys + key] = mask.dtype() != DType::boolean ? given : given != 0 ? 0 : -HUGE_VAL;
      }
    }
    return result;
  }

  /// The queries times the keys.
  [[nodiscard]] Matrix products(const Queries& rows, Terms terms) const {
    const auto queries = [&](Range some, Range columns, Panel to) {
      for (std::int64_t i = 0; i < some.count; ++i) {
        const std::int64_t start = line_of(rows, some.first + i) * form_.head_size + columns.first;
        for (std::int64_t j = 0; j < columns.count; ++j) to.row(i)[j] = inputs_[0].value(start + j);
      }
    };
    const auto keys = [&](Range columns, Range some, Panel to) {
      for (std::int64_t j = 0; j < some.count; ++j) {
        const auto [tensor, start] = cached(1, pair_of(rows), some.first + j);
        for (std::int64_t i = 0; i < columns.count; ++i)
          to.row(i)[j] = tensor->value(start + columns.first + i);
      }
    };
    return multiplied(queries, keys, rows.positions.count, form_.keys, form_.head_size, terms);
  }

  /// `weights` times the values. A key that takes no part is no term, even if its value is not finite.
  [[nodiscard]] Matrix weighted(const Queries& rows, const Matrix& weights, const Matrix& biases,
                                Terms terms) const {
    const auto left = [&](Range some, Range keys, Panel to) {
      for (std::int64_t i = 0; i < some.count; ++i)
        std::copy_n(&weights[(some.first + i) * form_.keys + keys.first], keys.count, to.row(i));
    };
    const auto values = [&](Range keys, Range columns, Panel to) {
      for (std::int64_t i = 0; i < keys.count; ++i) {
        const auto [tensor, start] = cached(2, pair_of(rows), keys.first + i);
        for (std::int64_t j = 0; j < columns.count; ++j)
          to.row(i)[j] = tensor->value(start + columns.first + j);
      }
    };
    Matrix sums = multiplied(left, values, rows.positions.count, form_.value_size, form_.keys, terms);
    for (std::int64_t i = 0; i < std::ssize(sums); ++i) {
      if (std::isfinite(sums[i])) continue;
      // Again without the masked keys, and in a sum that rounding cannot take out of range.
      Sum sum;
      for (std::int64_t key = 0; key < form_.keys; ++key) {
        const std::int64_t place = i / form_.value_size * form_.keys + key;
        if (biases[place] == -HUGE_VAL && !form_.weighs_masked) continue;
        const auto [tensor, start] = cached(2, pair_of(rows), key);
        const double term = weights[place] * tensor->value(start + i % form_.value_size);
        sum.add(terms == Terms::plain ? term : std::abs(term));
        if (std::isnan(term)) break;
      }
      sums[i] = sum.over(1).value;
    }
    return sums;
  }

  /// After so many of the cap and the mask. Its loss is right only if `magnitude` is that of the product's
  /// terms.
  [[nodiscard]] Estimate score(double product, double magnitude, double bias, int stage) const {
    // Tensor cores truncate as they add; and other tools round both factors as they scale them.
    const double own =
        cancellation_roundings(form_.head_size) * (size_of(dtype(0)) == 2 ? 4 : 1) * rounding(magnitude);
    const double walk =
        std::min(2.0, 6 / std::sqrt(static_cast<double>(form_.head_size))) * rounding(magnitude);
    Estimate result = Estimate(product, {own, 4 * rounding(magnitude), walk + 2 * rounding(product)}) *
                      Estimate(form_.scale, {rounding(form_.scale)});
    for (int done = 0; done < stage; ++done) {
      if (form_.mask_first == (done == 0)) {
        if (bias == -HUGE_VAL) return form_.adds_infinity ? result.value + bias : bias;
        result = result + bias;
      } else if (form_.softcap != 0) {
        const Estimate ratio = result / form_.softcap;
        const double bent = std::tanh(ratio.value);
        result = function_of(ratio, bent, 1 - bent * bent) * form_.softcap;
      }
    }
    return result;
  }

  /// Turns scores into the weights of a softmax. Given `roundoffs`, returns how far each weight may move by
  /// its own score's error.
  Matrix soften(const Queries& rows, Matrix& scores, const Matrix& biases, const Roundoffs* roundoffs) const {
    Matrix moves = roundoffs != nullptr ? products(rows, Terms::magnitudes) : Matrix();
    std::vector<Estimate> line(form_.keys);
    const double sink = inputs_[7].info().absent ? -HUGE_VAL : inputs_[7].value(rows.head);
    for (std::int64_t start = 0; start < std::ssize(scores); start += form_.keys) {
      double greatest = sink;
      for (std::int64_t key = 0; key < form_.keys; ++key) {
        line[key] =
            score(scores[start + key], moves.empty() ? 0 : moves[start + key], biases[start + key], 2);
        greatest = std::max(greatest, line[key].value);
      }
      Sum total;
      if (sink != -HUGE_VAL) total.add(std::exp(sink - greatest));
      for (std::int64_t key = 0; key < form_.keys; ++key)
        total.add(scores[start + key] =
                      line[key].value == -HUGE_VAL ? 0 : std::exp(line[key].value - greatest));
      const double sum = total.total().value;
      for (std::int64_t key = 0; key < form_.keys && sum != 0; ++key) scores[start + key] /= sum;
      if (roundoffs != nullptr) weight_moves(line, greatest, *roundoffs, std::span(moves).subspan(start));
    }
    return moves;
  }

  /// How far `result` moves with its weights. One that grows draws it towards that key's value, so a row that
  /// a single key decides hardly moves at all.
  [[nodiscard]] Matrix moved(const Queries& rows, const Matrix& moves, const Matrix& result) const {
    // Each score's error is a worst case, and those of different keys are independent.
    constexpr double deviations = 3;
    const std::int64_t width = form_.value_size;
    Matrix sums(result.size());
    Matrix squares(result.size());
    Matrix farthest(result.size());
    std::vector<double> values(width);
    for (std::int64_t key = 0; key < form_.keys; ++key) {
      const auto [tensor, start] = cached(2, pair_of(rows), key);
      for (std::int64_t j = 0; j < width; ++j) values[j] = tensor->value(start + j);
      for (std::int64_t row = 0; row < rows.positions.count; ++row) {
        const double move = moves[row * form_.keys + key];
        if (move == 0) continue;
        for (std::int64_t j = 0, i = row * width; j < width; ++j, ++i) {
          const double distance = std::abs(values[j] - result[i]);
          sums[i] += move * distance;
          squares[i] += (move * distance) * (move * distance);
          farthest[i] = std::max(farthest[i], distance);
        }
      }
    }
    for (std::size_t i = 0; i < sums.size(); ++i) {
      sums[i] = std::min(sums[i], farthest[i]);
      if (std::isnormal(squares[i])) sums[i] = std::min(sums[i], deviations * std::sqrt(squares[i]));
    }
    return sums;
  }

 private:
  [[nodiscard]] std::int64_t line_of(int input, std::int64_t sequence, std::int64_t head,
                                     std::int64_t position, std::int64_t heads,
                                     std::int64_t positions) const {
    return inputs_[input].info().rank() == 3 ? (sequence * positions + position) * heads + head
                                             : (sequence * heads + head) * positions + position;
  }

  [[nodiscard]] std::int64_t pair_of(const Queries& rows) const {
    return rows.sequence * form_.kv_heads + rows.head / (form_.heads / form_.kv_heads);
  }

  static Matrix multiplied(const PanelReader& a, const PanelReader& b, std::int64_t rows,
                           std::int64_t columns, std::int64_t depth, Terms terms) {
    Matrix result(rows * columns);
    multiply_tiles(a, b, {0, rows}, {0, columns}, depth, terms,
                   [&](std::int64_t row, Range some, const double* sums) {
                     std::copy_n(sums, some.count, &result[row * columns + some.first]);
                   });
    return result;
  }

  Attention form_;
  std::vector<Tensor> inputs_;
};

/// The result's rows; or with `roundoffs`, their bounds.
Matrix attended(const Attention& form, const Attender& attender, const Queries& rows,
                const Roundoffs* roundoffs) {
  const Matrix biases = attender.biases(rows);
  Matrix weights = attender.products(rows, Terms::plain);
  const Matrix moves = attender.soften(rows, weights, biases, roundoffs);
  for (std::int64_t row = 0; row < rows.positions.count; ++row) {
    const auto own = std::span(weights).subspan(row * form.keys, form.keys);
    if (form.guards_nans && std::ranges::any_of(own, [](double weight) { return std::isnan(weight); }))
      std::ranges::fill(own, 0);
  }
  Matrix result = attender.weighted(rows, weights, biases, Terms::plain);
  for (std::int64_t row = 0; row < rows.positions.count && !form.guards_masked; ++row) {
    if (std::ranges::count(std::span(weights).subspan(row * form.keys, form.keys), 0) == form.keys)
      std::fill_n(result.begin() + row * form.value_size, form.value_size, NAN);
  }
  if (roundoffs == nullptr) return result;

  // Tensor cores take the weights rounded to the values' type.
  const DType type = attender.dtype(2);
  const double summing =
      roundoffs->bound({0, Loss{1, 1} * (cancellation_roundings(form.keys) * rounding(1))}) +
      (type == DType::f16    ? 0x1p-11
       : type == DType::bf16 ? 0x1p-8
                             : 0);
  const Matrix magnitudes = attender.weighted(rows, weights, biases, Terms::magnitudes);
  const Matrix moved = attender.moved(rows, moves, result);
  for (std::int64_t i = 0; i < std::ssize(result); ++i) {
    const double bound = moved[i] + summing * magnitudes[i] + summing * std::abs(result[i]);
    result[i] = std::isfinite(bound) ? bound : 0;
  }
  return result;
}

/// The same for the scores.
Matrix scored(const Attention& form, const Attender& attender, const Queries& rows,
              const Roundoffs* roundoffs) {
  const Matrix biases = attender.biases(rows);
  Matrix scores = attender.products(rows, Terms::plain);
  if (form.scores_mode == 3) {
    const Matrix moves = attender.soften(rows, scores, biases, roundoffs);
    std::vector<double> totals(rows.positions.count);
    for (std::int64_t i = 0; i < std::ssize(moves); ++i) totals[i / form.keys] += moves[i];
    for (std::int64_t i = 0; i < std::ssize(moves); ++i)
      scores[i] = moves[i] * (1 - scores[i]) + scores[i] * (totals[i / form.keys] - moves[i]);
    return scores;
  }
  const Matrix magnitudes =
      roundoffs != nullptr ? attender.products(rows, Terms::magnitudes) : Matrix(scores.size());
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const Estimate score = attender.score(scores[i], magnitudes[i], biases[i], form.scores_mode);
    scores[i] = roundoffs != nullptr ? roundoffs->bound(score) : score.value;
  }
  return scores;
}

}  // namespace

Answer attend(const Attention& form, std::span<const Tensor> inputs, int output, Range range) {
  const Attender attender(form, inputs);
  if (output == 1 || output == 2) {
    const std::int64_t size = output == 1 ? form.head_size : form.value_size;
    return tabulate(attender.dtype(output), range, [&](std::int64_t index) {
      const auto [tensor, start] =
          attender.cached(output, index / size / form.keys, index / size % form.keys);
      return tensor->bits(start + index % size);
    });
  }
  const auto numbers = [=](const Roundoffs* roundoffs) {
    Matrix all(range.count);
    if (range.count == 0) return all;
    const std::int64_t width = output == 0 ? form.value_size : form.keys;
    const std::int64_t last = (range.first + range.count - 1) / width;
    for (const Queries& rows :
         attender.blocks(range.first / width, last, output == 0 && attender.heads_last())) {
      const Matrix block = (output == 0 ? attended : scored)(form, attender, rows, roundoffs);
      for (std::int64_t row = 0; row < rows.positions.count; ++row) {
        const std::int64_t line = output == 0 ? attender.line_of(rows, row)
                                              : (rows.sequence * form.heads + rows.head) * form.queries +
                                                    rows.positions.first + row;
        for (std::int64_t column = 0; column < width; ++column) {
          const std::int64_t place = line * width + column - range.first;
          if (place >= 0 && place < range.count) all[place] = block[row * width + column];
        }
      }
    }
    return all;
  };
  const Matrix values = numbers(nullptr);
  const DType type = attender.dtype(0);
  return {tabulate(type, {0, range.count}, [&](std::int64_t i) { return float_bits(type, values[i]); }),
          [numbers](const Roundoffs& roundoffs) { return numbers(&roundoffs); }};
}

}  // namespace tensorop::reference
