#pragma once

#include <cstdint>
#include <vector>

#include "families/map/expr.hpp"
#include "plan/problem.hpp"

namespace tensorop {

/// The steps of an RNN, GRU or LSTM, with the gates in ONNX's order. All but y is in the type that is
/// computed in. Reads: x times w, [tokens, directions, gates, hidden]; the first state; r; then those that it
/// has of the last gate's r apart, the bias, the peepholes and the i32 lengths. Writes: y; the last state,
/// [directions, batch, hidden], followed for an LSTM by its cells.
struct RecurrentProblem {
  DType dtype = DType::f32;  ///< Of y.
  int gates = 1;             ///< 1, 3 or 4.
  std::int64_t steps = 1;
  std::int64_t batch = 1;
  std::int64_t hidden = 1;
  int directions = 1;
  int reversed = 1;  ///< The direction that runs backwards, if there is one of that number.
  bool batch_first =
      false;  ///< y is [batch, steps, directions, hidden], and not [steps, directions, batch, hidden].
  bool resets_first =
      false;             ///< Whether a GRU's state is reset before the last gate's r, which is then apart.
  bool coupled = false;  ///< Whether an LSTM forgets as much as it takes in.
  /// ONNX's f, g and h, as far as the cell has them, for each direction in turn. Each is a function of one
  /// input, in the type that is computed in.
  std::vector<Expr> activations;
  bool has_bias = false;
  bool has_peepholes = false;
  bool has_lengths = false;
  bool quantizes_state =
      false;  ///< Whether r meets each direction's state as dynamic_quantize_linear leaves it.
};

/// The recurrence of linear attention, whose state is a matrix for each head of keys and values. Reads: the
/// first state; queries, keys and values, each [batch, steps, heads * size]; then those that it has of the
/// factors that the state fades by, and beta. Writes: y; the last state, [batch, heads, key_size,
/// value_size]. States and factors are in the type that is computed in.
struct LinearAttentionProblem {
  DType dtype = DType::f32;
  std::int64_t batch = 1;
  std::int64_t steps = 1;
  std::int64_t heads = 1;
  std::int64_t group = 1;  ///< Heads of queries for each of keys.
  std::int64_t key_size = 1;
  std::int64_t value_size = 1;
  double scale = 1;
  std::int64_t fades =
      0;  ///< Factors for each step: none, one a head, or one for each row of each head's state.
  std::int64_t betas = 0;  ///< For each step: none, one, or one a head.
};

std::vector<Choice> choices(const LinearAttentionProblem& problem, const Features& features);
void emit(const LinearAttentionProblem& problem, const Choice& choice, Destination& to);

std::vector<Choice> choices(const RecurrentProblem& problem, const Features& features);
void emit(const RecurrentProblem& problem, const Choice& choice, Destination& to);

}  // namespace tensorop
