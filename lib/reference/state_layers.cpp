#include "reference/state_layers.hpp"

#include <array>
#include <memory>
#include <mutex>

#include "reference/sum.hpp"
#include "reference/tabulate.hpp"
#include "tensor/parallel.hpp"
#include "tensor/splitmix.hpp"

namespace tensorop::reference {
namespace {

std::vector<Tensor> with_absent(std::span<const Tensor> inputs, std::size_t count) {
  std::vector<Tensor> all(inputs.begin(), inputs.end());
  all.resize(count, Tensor(TensorInfo::none()));
  return all;
}

double value_or(const Tensor& tensor, std::int64_t index, double otherwise) {
  return tensor.info().absent ? otherwise : tensor.value(index);
}

/// Worst cases that the delta rule passes on from step to step would soon allow anything. So, as for the
/// recurrent layers, a bound is measured: by how far a result moves when each step is pushed by as much as
/// f32 may lose in it.
class Pushes {
 public:
  enum class Kind { none, outwards, random };

  Pushes(Kind kind, std::uint64_t seed) : kind_(kind), seed_(seed) {}

  /// `magnitudes` bounds the step's error, in roundings. Where errors all go one way, they are `drift` of
  /// that.
  double operator()(double value, double magnitudes, double drift) {
    if (kind_ == Kind::none) return value;
    if (kind_ == Kind::outwards) return value * (1 + drift * 0x1p-24);
    if (drawn_ % 64 == 0) signs_ = splitmix(seed_, drawn_);
    return value +
           static_cast<double>(static_cast<int>(signs_ >> drawn_++ % 64 & 1) * 2 - 1) * magnitudes * 0x1p-24;
  }

 private:
  Kind kind_;
  std::uint64_t seed_;
  std::uint64_t drawn_ = 0;
  std::uint64_t signs_ = 0;
};

class LinearRecurrence {
 public:
  /// The output and the last state.
  using Results = std::array<std::vector<Estimate>, 2>;

  LinearRecurrence(const LinearAttention& form, std::span<const Tensor> inputs)
      : form_(form), inputs_(with_absent(inputs, 6)) {}

  [[nodiscard]] Results run(Pushes::Kind kind, std::uint64_t seed = 0) const {
    const std::int64_t lines = form_.batch * form_.heads;
    Results results{std::vector<Estimate>(lines * form_.steps * form_.group * form_.value_size),
                    std::vector<Estimate>(lines * form_.key_size * form_.value_size)};
    if (results[1].empty()) return results;
    parallel_for({0, lines}, 1, [&](Range some) {
      for (std::int64_t line = some.first; line < some.first + some.count; ++line)
        run_head(line, Pushes(kind, seed * lines + line), results);
    });
    return results;
  }

 private:
  enum Input { queries, keys, values, past, decay, beta };

  /// Each column's sum with a vector of `input`, and the sum of its terms' magnitudes.
  [[nodiscard]] std::array<std::vector<double>, 2> times_state(const std::vector<double>& state, Input input,
                                                               std::int64_t vector) const {
    std::array sums{std::vector<double>(form_.value_size), std::vector<double>(form_.value_size)};
    for (std::int64_t row = 0; row < form_.key_size; ++row) {
      const double factor = inputs_[input].value(vector * form_.key_size + row);
      for (std::int64_t column = 0; column < form_.value_size; ++column) {
        const double term = factor * state[row * form_.value_size + column];
        sums[0][column] += term;
        sums[1][column] += std::abs(term);
      }
    }
    return sums;
  }

  void fade(std::vector<double>& state, std::int64_t vector, Pushes& push) const {
    const bool by_row = inputs_[decay].shape().back() != form_.heads;
    for (std::int64_t row = 0; row < form_.key_size; ++row) {
      const double logarithm = inputs_[decay].value(by_row ? vector * form_.key_size + row : vector);
      const double exact = std::exp(logarithm);
      const double factor = push(exact, (4 + std::min(std::abs(logarithm), 100.0)) * exact, 2);
      for (double& element : std::span(state).subspan(row * form_.value_size, form_.value_size))
        element *= factor;
    }
  }

  /// What the step's key is to be stored with.
  [[nodiscard]] std::vector<double> update_for(const std::vector<double>& state, std::int64_t vector,
                                               Pushes& push) const {
    std::vector<double> update(form_.value_size);
    for (std::int64_t column = 0; column < form_.value_size; ++column)
      update[column] = inputs_[values].value(vector * form_.value_size + column);
    if (inputs_[beta].info().absent) return update;
    const double rate =
        inputs_[beta].value(inputs_[beta].shape().back() == 1 ? vector / form_.heads : vector);
    const auto [stored, magnitudes] = times_state(state, keys, vector);
    for (std::int64_t column = 0; column < form_.value_size; ++column)
      update[column] =
          rate * push(update[column] - stored[column], std::abs(update[column]) + 2 * magnitudes[column], 0);
    return update;
  }

  void run_head(std::int64_t line, Pushes push, Results& results) const {
    const std::int64_t width = form_.value_size;
    std::vector<double> state(form_.key_size * width);
    for (std::int64_t i = 0; i < std::ssize(state); ++i)
      state[i] = value_or(inputs_[past], line * std::ssize(state) + i, 0);
    for (std::int64_t step = 0; step < form_.steps; ++step) {
      const std::int64_t vector =
          (line / form_.heads * form_.steps + step) * form_.heads + line % form_.heads;
      if (!inputs_[decay].info().absent) fade(state, vector, push);
      const std::vector<double> update = update_for(state, vector, push);
      for (std::int64_t row = 0; row < form_.key_size; ++row) {
        const double key = inputs_[keys].value(vector * form_.key_size + row);
        for (std::int64_t column = 0; column < width; ++column) {
          double& element = state[row * width + column];
          const double term = key * update[column];
          element = push(element + term, 2 * (std::abs(element) + std::abs(term)), 0.25);
        }
      }
      for (std::int64_t query = vector * form_.group; query < (vector + 1) * form_.group; ++query) {
        const auto [sums, magnitudes] = times_state(state, queries, query);
        for (std::int64_t column = 0; column < width; ++column) {
          const Estimate sum(sums[column],
                             {.own = cancellation_roundings(form_.key_size) * rounding(magnitudes[column])});
          results[0][query * width + column] = sum * form_.scale;
        }
      }
    }
    std::ranges::copy(state, results[1].begin() + line * std::ssize(state));
  }

  LinearAttention form_;
  std::vector<Tensor> inputs_;
};

/// Adds to each result's losses what the steps before it may have lost.
void add_carried_losses(const LinearRecurrence& recurrence, std::int64_t width,
                        LinearRecurrence::Results& exact) {
  constexpr int random_runs = 3;
  const auto for_each_move = [&](const LinearRecurrence::Results& pushed, const auto& use) {
    for (std::size_t output = 0; output < exact.size(); ++output) {
      for (std::size_t i = 0; i < exact.at(output).size(); ++i) {
        const double moved = std::abs(pushed.at(output)[i].value - exact.at(output)[i].value);
        if (std::isfinite(moved)) use(output, i, moved);
      }
    }
  };
  std::array squares{std::vector<double>(exact[0].size()), std::vector<double>(exact[1].size())};
  for (int run = 0; run < random_runs; ++run) {
    for_each_move(recurrence.run(Pushes::Kind::random, run),
                  [&](std::size_t output, std::size_t i, double moved) {
                    squares.at(output)[i] += moved * moved / random_runs;
                  });
  }
  const auto add = [&](std::size_t output, std::size_t i, double moved) {
    // Other tools work in chunks, whose triangular systems lose about as much again.
    exact.at(output)[i].loss += Loss{.own = 1, .textbook = 1} * rounding(moved * 0x1p24);
  };
  for_each_move(recurrence.run(Pushes::Kind::outwards), add);
  for (std::size_t output = 0; output < exact.size(); ++output) {
    const std::vector<double>& each = squares.at(output);
    for (std::int64_t start = 0; start < std::ssize(each); start += width) {
      // So few runs may leave an element where it was by chance, but not most of its row.
      std::vector row(each.begin() + start, each.begin() + start + width);
      std::ranges::nth_element(row, row.begin() + width / 2);
      for (std::int64_t i = start; i < start + width; ++i)
        add(output, i, 3 * std::sqrt(std::max(each[i], row[width / 2])));
    }
  }
}

}  // namespace

Answer causal_convolution(std::span<const Tensor> inputs, bool swish, int output, Range range) {
  const std::vector<Tensor> all = with_absent(inputs, 4);
  const Tensor& x = all[0];
  const std::int64_t length = x.shape()[2];
  const std::int64_t kept = all[1].shape()[2] - 1;
  // Of the past state followed by x.
  const auto joined = [&](std::int64_t line, std::int64_t position) -> Bits {
    if (position >= kept) return x.bits(line * length + position - kept);
    return all[3].info().absent ? 0 : all[3].bits(line * kept + position);
  };
  if (output == 1)
    return tabulate(x.dtype(), range,
                    [&](std::int64_t index) { return joined(index / kept, length + index % kept); });
  return tabulate(x.dtype(), range, [&](std::int64_t index) {
    const std::int64_t channel = index / length % x.shape()[1];
    Sum sum;
    for (std::int64_t tap = 0; tap <= kept; ++tap)
      sum.add(to_double(x.dtype(), joined(index / length, index % length + tap)) *
              all[1].value(channel * (kept + 1) + tap));
    Estimate total = sum.total() + value_or(all[2], channel, 0);
    if (!swish) return total;
    const double gate = 1 / (1 + std::exp(-total.value));
    Estimate result =
        function_of(total, gate == 0 ? 0 : total.value * gate, gate * (1 + total.value * (1 - gate)));
    // Other tools approximate the gate with an absolute error, and round it.
    result.loss += Loss{.textbook = 20 * rounding(std::min(std::abs(total.value), 16.0)),
                        .narrow = 2 * rounding(result.value)};
    return result;
  });
}

std::vector<Answer> linear_attention(const LinearAttention& form, std::span<const Tensor> inputs,
                                     std::span<const TensorInfo> outputs) {
  // The outputs share their runs, which are made only if a bound is asked for.
  struct Shared {
    explicit Shared(LinearRecurrence given)
        : recurrence(std::move(given)), results(recurrence.run(Pushes::Kind::none)) {}
    LinearRecurrence recurrence;
    LinearRecurrence::Results results;
    std::once_flag bounded;
  };
  const auto shared = std::make_shared<Shared>(LinearRecurrence(form, inputs));
  std::vector<Answer> answers;
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    const std::vector<Estimate>& each = shared->results.at(output);
    const DType type = outputs[output].dtype;
    const Tensor values = tabulate(type, {0, std::ssize(each)},
                                   [&](std::int64_t i) { return float_bits(type, each[i].value); });
    answers.emplace_back(values.reshaped(outputs[output].shape), [=](const Roundoffs& roundoffs) {
      std::call_once(shared->bounded,
                     [&] { add_carried_losses(shared->recurrence, form.value_size, shared->results); });
      std::vector<double> bounds;
      for (const Estimate& one : shared->results.at(output)) bounds.push_back(roundoffs.bound(one));
      return bounds;
    });
  }
  return answers;
}

}  // namespace tensorop::reference
