// Worst cases that are passed on from step to step would soon allow anything. So a result's bound is what its
// own step may lose, plus how far it moves when each earlier step is pushed by as much as that one may lose.

#include "reference/recurrences.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <memory>

#include "reference/quantized.hpp"
#include "reference/sum.hpp"
#include "reference/tabulate.hpp"
#include "reference/tile_product.hpp"
#include "tensor/parallel.hpp"
#include "tensor/splitmix.hpp"

namespace tensorop::reference {
namespace {

enum RecurrentInput {
  x_place,
  w_place,
  r_place,
  bias_place,
  lengths_place,
  hidden_place,
  cell_place,
  peepholes_place
};

using Trajectory = std::array<std::vector<Estimate>, 3>;
/// What the next step takes a state for.
using Settle = std::function<Estimate(const Estimate&)>;

class Recurrer {
 public:
  Recurrer(Recurrence form, std::span<const Tensor> inputs)
      : form_(std::move(form)), inputs_(inputs.begin(), inputs.end()) {
    inputs_.resize(peepholes_place + 1, Tensor(TensorInfo::none()));
    for (int direction = 0; direction < directions(); ++direction) {
      projected_.push_back(weighted(direction, w_place, transposed(direction, w_place),
                                    form_.steps * form_.batch,
                                    [&](std::int64_t i) { return inputs_[x_place].value(i); }));
      transposed_r_.push_back(transposed(direction, r_place));
    }
  }

  [[nodiscard]] Trajectory run(const Settle& settle) const {
    const std::int64_t units = directions() * form_.batch * form_.hidden;
    Trajectory result{std::vector<Estimate>(form_.steps * units), std::vector<Estimate>(units),
                      std::vector<Estimate>(units)};
    for (int direction = 0; direction < directions(); ++direction) run_direction(direction, settle, result);
    return result;
  }

 private:
  [[nodiscard]] int directions() const { return static_cast<int>(form_.backwards.size()); }
  [[nodiscard]] double given(int input, std::int64_t index, double otherwise = 0) const {
    return inputs_[input].info().absent ? otherwise : inputs_[input].value(index);
  }
  [[nodiscard]] std::int64_t length_of(std::int64_t sequence) const {
    return static_cast<std::int64_t>(given(lengths_place, sequence, static_cast<double>(form_.steps)));
  }
  [[nodiscard]] std::int64_t state_place(int direction, std::int64_t unit) const {
    const std::int64_t sequence = unit / form_.hidden;
    const std::int64_t line =
        form_.batch_first ? sequence * directions() + direction : direction * form_.batch + sequence;
    return line * form_.hidden + unit % form_.hidden;
  }

  [[nodiscard]] std::vector<double> transposed(int direction, int weights) const {
    const std::int64_t depth = inputs_[weights].shape().back();
    const std::int64_t width = form_.gates * form_.hidden;
    std::vector<double> matrix(depth * width);
    for (std::int64_t j = 0; j < width; ++j)
      for (std::int64_t k = 0; k < depth; ++k)
        matrix[k * width + j] = inputs_[weights].value((direction * width + j) * depth + k);
    return matrix;
  }

  // Rows times all of a direction's w or r, which `matrix` has transposed, plus that one's bias.
  template <typename RowElement>
  [[nodiscard]] std::vector<Estimate> weighted(int direction, int weights, const std::vector<double>& matrix,
                                               std::int64_t rows, const RowElement& element) const {
    const std::int64_t depth = inputs_[weights].shape().back();
    const std::int64_t width = form_.gates * form_.hidden;
    const auto left = [&](Range some, Range terms, Panel to) {
      for (std::int64_t i = 0; i < some.count; ++i)
        for (std::int64_t k = 0; k < terms.count; ++k)
          to.row(i)[k] = element((some.first + i) * depth + terms.first + k);
    };
    const auto right = [&](Range terms, Range some, Panel to) {
      for (std::int64_t k = 0; k < terms.count; ++k)
        std::copy_n(&matrix[(terms.first + k) * width + some.first], some.count, to.row(k));
    };
    std::vector<Estimate> sums = room_for_estimates(rows * width);
    sums.resize(rows * width);
    const auto set_values = [&](std::int64_t row, Range some, const double* values) {
      for (std::int64_t j = 0; j < some.count; ++j) sums[row * width + some.first + j].value = values[j];
    };
    const double roundings = cancellation_roundings(depth);
    const auto finish = [&](std::int64_t row, Range some, const double* magnitudes) {
      for (std::int64_t j = 0; j < some.count; ++j) {
        Estimate& sum = sums[row * width + some.first + j];
        sum.loss = {roundings * rounding(magnitudes[j]), 0, rounding(sum.value)};
        sum = sum + given(bias_place, (2 * direction + weights - w_place) * width + some.first + j);
      }
    };
    const std::int64_t least_columns = std::max<std::int64_t>((1 << 21) / (rows * depth + 1), 48);
    parallel_for({0, width}, least_columns, [&](Range columns) {
      multiply_tiles(left, right, {0, rows}, columns, depth, Terms::plain, set_values);
      multiply_tiles(left, right, {0, rows}, columns, depth, Terms::magnitudes, finish);
    });
    return sums;
  }

  template <typename StateElement>
  [[nodiscard]] std::vector<Estimate> times_r(int direction, const StateElement& element) const {
    return weighted(direction, r_place, transposed_r_[direction], form_.batch, element);
  }

  // Once one element rounds the other way at a tie, two runs soon differ by all the noise of that rounding.
  [[nodiscard]] std::vector<Estimate> weighted_in_bytes(int direction,
                                                        const std::vector<Estimate>& states) const {
    const std::vector<Answer> parts =
        dynamically_quantized(tabulate(DType::f32, {0, std::ssize(states)}, [&](std::int64_t i) {
          return float_bits(DType::f32, states[i].value);
        }));
    const double step = parts[1].values.value(0);
    std::vector<Estimate> sums = times_r(direction, [&](std::int64_t i) {
      return std::isnan(states[i].value) ? NAN : (parts[0].values.value(i) - parts[2].values.value(0)) * step;
    });
    if (std::ranges::count(states, 0, &Estimate::value) == std::ssize(states)) return sums;
    const std::int64_t width = form_.gates * form_.hidden;
    for (std::int64_t column = 0; column < width; ++column) {
      double squares = 0;
      for (std::int64_t k = 0; k < form_.hidden; ++k)
        squares += std::pow(inputs_[r_place].value((direction * width + column) * form_.hidden + k), 2);
      // As so many roundings of f32.
      const double noise = step * std::sqrt(squares) * 0x1p-29;
      for (std::int64_t row = 0; row < form_.batch; ++row) sums[row * width + column].loss.own += noise;
    }
    return sums;
  }

  [[nodiscard]] Estimate activated(int direction, int which, const Estimate& x) const {
    const auto each = std::ssize(form_.activations) / directions();
    return std::isnan(x.value) ? x : form_.activations[direction * each + which](x);
  }
  [[nodiscard]] Estimate gate(int direction, int which, Estimate sum) const {
    if (form_.clip) sum.value = std::clamp(sum.value, -*form_.clip, *form_.clip);
    return activated(direction, which, sum);
  }

  // Updates `cell`.
  template <typename GateSum>
  Estimate lstm_unit(int direction, std::int64_t column, const GateSum& sum, Estimate& cell) const {
    const auto peeping = [&](int which) {
      if (inputs_[peepholes_place].info().absent) return gate(direction, 0, sum(which));
      return gate(
          direction, 0,
          sum(which) + given(peepholes_place, (3 * direction + which) * form_.hidden + column) * cell);
    };
    const Estimate taken = peeping(0);
    cell = (form_.input_forget ? 1 - taken : peeping(2)) * cell + taken * gate(direction, 1, sum(3));
    return peeping(1) * activated(direction, 2, cell);
  }

  void run_direction(int direction, const Settle& settle, Trajectory& result) const {
    const std::int64_t hidden = form_.hidden;
    const std::int64_t units = form_.batch * hidden;
    const std::vector<Estimate>& projected = projected_[direction];
    std::vector<Estimate> states(units);
    std::vector<Estimate> cells(units);
    for (std::int64_t unit = 0; unit < units; ++unit) {
      states[unit] = given(hidden_place, state_place(direction, unit));
      cells[unit] = given(cell_place, state_place(direction, unit));
    }
    for (std::int64_t step = 0; step < form_.steps; ++step) {
      const auto position_of = [&](std::int64_t sequence) {
        return form_.backwards[direction] ? std::max<std::int64_t>(length_of(sequence) - 1 - step, 0) : step;
      };
      const auto token_of = [&](std::int64_t sequence) {
        return form_.batch_first ? sequence * form_.steps + position_of(sequence)
                                 : position_of(sequence) * form_.batch + sequence;
      };
      const auto at = [&](const std::vector<Estimate>& sums, std::int64_t row, std::int64_t unit, int which) {
        return sums[(row * form_.gates + which) * hidden + unit % hidden];
      };
      const std::vector<Estimate> recurrent =
          form_.quantizes_state ? weighted_in_bytes(direction, states)
                                : times_r(direction, [&](std::int64_t i) { return states[i].value; });
      const auto sum = [&](std::int64_t unit, int which) {
        return at(projected, token_of(unit / hidden), unit, which) +
               at(recurrent, unit / hidden, unit, which);
      };
      std::vector<Estimate> after_reset;
      if (form_.gates == 3 && !form_.linear_before_reset) {
        std::vector<double> reset(units);
        for (std::int64_t unit = 0; unit < units; ++unit)
          reset[unit] = settle(gate(direction, 0, sum(unit, 1)) * states[unit]).value;
        after_reset = times_r(direction, [&](std::int64_t i) { return reset[i]; });
      }
      for (std::int64_t unit = 0; unit < units; ++unit) {
        const std::int64_t sequence = unit / hidden;
        if (step >= length_of(sequence)) continue;
        Estimate next;
        Estimate cell = cells[unit];
        if (form_.gates == 1) next = gate(direction, 0, sum(unit, 0));
        if (form_.gates == 4) next = lstm_unit(direction, unit % hidden, std::bind_front(sum, unit), cell);
        if (form_.gates == 3) {
          const Estimate update = gate(direction, 0, sum(unit, 0));
          const Estimate carried = form_.linear_before_reset
                                       ? gate(direction, 0, sum(unit, 1)) * at(recurrent, sequence, unit, 2)
                                       : at(after_reset, sequence, unit, 2);
          const Estimate candidate = gate(direction, 1, at(projected, token_of(sequence), unit, 2) + carried);
          next = (1 - update) * candidate + update * states[unit];
          // Other tools add the candidate to update * (state - candidate), which cancels.
          next.loss += Loss{.textbook = 2, .narrow = 2} * rounding(update.value * candidate.value);
        }
        const std::int64_t line =
            form_.batch_first ? token_of(sequence) * directions() + direction
                              : (position_of(sequence) * directions() + direction) * form_.batch + sequence;
        result[0][line * hidden + unit % hidden] = result[1][state_place(direction, unit)] = next;
        result[2][state_place(direction, unit)] = cell;
        states[unit] = settle(next);
        cells[unit] = settle(cell);
      }
    }
  }

  Recurrence form_;
  std::vector<Tensor> inputs_;
  // For each direction, what all runs share.
  std::vector<std::vector<Estimate>> projected_;
  std::vector<std::vector<double>> transposed_r_;
};

using TrajectoryBounds = std::array<std::vector<double>, 3>;

/// A run settles so many `states`.
TrajectoryBounds pushed_bounds(const Recurrer& recurrer, const Trajectory& exact, std::int64_t hidden,
                               std::uint64_t states, const Roundoffs& roundoffs) {
  // Three runs push at random. The first pushes outwards, as roundings that all go one way.
  constexpr int runs = 4;
  // A push of f64's own size would be lost in rounding.
  const double gain = std::max(1.0, 0x1p16 / roundoffs.own);
  std::vector<Trajectory> all_pushed(runs);
  parallel_for({0, runs}, states > 4096 ? 1 : runs, [&](Range some) {
    for (std::int64_t run = some.first; run < some.first + some.count; ++run) {
      std::uint64_t draws = (run - 1) * states;
      all_pushed[run] = recurrer.run([&](const Estimate& state) {
        const bool upwards = run == 0 ? state.value > 0 : (splitmix(0, ++draws) & 1) != 0;
        return state.value + (upwards ? gain : -gain) * roundoffs.bound(state) / (run == 0 ? 4 : 1);
      });
    }
  });
  TrajectoryBounds squares;
  for (const Trajectory& pushed : all_pushed) {
    for (std::size_t output = 0; output < exact.size(); ++output) {
      squares.at(output).resize(exact.at(output).size());
      for (std::size_t i = 0; i < exact.at(output).size(); ++i) {
        const double moved = (pushed.at(output)[i].value - exact.at(output)[i].value) / gain;
        if (std::isfinite(moved)) squares.at(output)[i] += moved * moved / runs;
      }
    }
  }
  for (std::size_t output = 0; output < exact.size(); ++output) {
    std::vector<double>& each = squares.at(output);
    for (std::int64_t start = 0; start < std::ssize(each); start += hidden) {
      // So few runs may leave an element where it was by chance, but not most of its row.
      std::vector row(each.begin() + start, each.begin() + start + hidden);
      std::ranges::nth_element(row, row.begin() + hidden / 2);
      for (std::int64_t i = start; i < start + hidden; ++i)
        each[i] = roundoffs.bound(exact.at(output)[i]) + 2 * std::sqrt(std::max(each[i], row[hidden / 2]));
    }
  }
  return squares;
}

}  // namespace

ActivationFunction activation_named(std::string_view name, double alpha, double beta) {
  const auto bent = [](const Estimate& x) {
    const double value = std::tanh(x.value);
    return function_of(x, value, 1 - value * value);
  };
  // Other tools approximate these with an absolute error.
  const auto roughly = [](Estimate y) {
    y.loss.textbook += function_roundings * rounding(1);
    return y;
  };
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  const std::map<std::string_view, ActivationFunction> functions{
      {"relu", [](const Estimate& x) { return Estimate(std::max(x.value, 0.0), x.loss); }},
      {"tanh", [=](const Estimate& x) { return roughly(bent(x)); }},
      {"sigmoid",
       [=](const Estimate& x) {
         const double value = sigmoid(x.value);
         return roughly(function_of(x, value, value * sigmoid(-x.value)));
       }},
      {"affine", [=](const Estimate& x) { return alpha * x + beta; }},
      {"leakyrelu", [=](const Estimate& x) { return x.value < 0 ? alpha * x : x; }},
      {"thresholdedrelu", [=](const Estimate& x) { return x.value >= alpha ? x : 0; }},
      {"scaledtanh", [=](const Estimate& x) { return alpha * roughly(bent(beta * x)); }},
      {"hardsigmoid",
       [=](const Estimate& x) {
         return Estimate(std::clamp(alpha * x.value + beta, 0.0, 1.0), (alpha * x + beta).loss);
       }},
      {"elu",
       [=](const Estimate& x) {
         return x.value < 0 ? alpha * roughly(function_of(x, std::expm1(x.value), std::exp(x.value))) : x;
       }},
      {"softsign",
       [](const Estimate& x) {
         const double size = 1 + std::abs(x.value);
         return function_of(x, std::isinf(size) ? std::copysign(1, x.value) : x.value / size,
                            1 / size / size);
       }},
      {"softplus",
       [=](const Estimate& x) {
         return roughly(function_of(x, std::max(x.value, 0.0) + std::log1p(std::exp(-std::abs(x.value))),
                                    sigmoid(x.value)));
       }},
  };
  return functions.at(name);
}

std::vector<Answer> recur(const Recurrence& form, std::span<const Tensor> inputs) {
  const auto recurrer = std::make_shared<const Recurrer>(form, inputs);
  std::uint64_t states = 0;
  // A few runs can miss what a unit keeps of its last steps, where their pushes happen to cancel. A golden is
  // allowed some of that outright, fading so that it does not pile up.
  const auto exact = std::make_shared<const Trajectory>(recurrer->run([&](const Estimate& state) {
    ++states;
    return Estimate(state.value, {0, state.loss.textbook / 2, state.loss.narrow / 2});
  }));
  // The outputs share their runs.
  const auto known = std::make_shared<std::map<std::array<double, 3>, TrajectoryBounds>>();
  const DType type = inputs[x_place].dtype();
  std::vector<Answer> answers;
  for (std::size_t output = 0; output < exact->size(); ++output) {
    const std::vector<Estimate>& each = exact->at(output);
    answers.emplace_back(tabulate(type, {0, std::ssize(each)},
                                  [&](std::int64_t i) { return float_bits(type, each[i].value); }),
                         [=, hidden = form.hidden](const Roundoffs& roundoffs) {
                           const auto [entry, is_new] =
                               known->try_emplace({roundoffs.own, roundoffs.textbook, roundoffs.narrow});
                           if (is_new)
                             entry->second = pushed_bounds(*recurrer, *exact, hidden, states, roundoffs);
                           return entry->second.at(output);
                         });
  }
  return answers;
}

}  // namespace tensorop::reference
