#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "plan/problem.hpp"

namespace tensorop {

/// Added to the scores; or if it is bool, false where a key takes no part. So do the keys beyond its last
/// extent.
struct AttentionMask {
  DType dtype = DType::boolean;                   ///< Or a float.
  std::array<std::int64_t, 4> shape{1, 1, 1, 1};  ///< The first three broadcast to [batch, heads, queries].
};

/// Where a tensor of [batch, heads, positions, size] lies in a larger one. All are multiples of 8, and a
/// head's elements are neighbours.
struct HeadsView {
  std::int64_t source_elements = 0;
  std::int64_t start = 0;
  std::array<std::int64_t, 3> strides{};  ///< To the next sequence, head and position.
};

/// Which rows of a softmax that would be NaN give zeros instead.
enum class SoftmaxGuard { masked, none, all };

/// What a mask's -inf does to a key. Unless that skips it, its value counts with a weight of 0.
enum class Masking { skips, replaces, adds };

/// softmax(scale * q k^T + mask) v, over tensors of [batch, heads, positions, size].
/// Reads: q, k, v, then those that it has of the mask, the sinks and the i64 [batch] lengths. Writes: y.
struct AttentionProblem {
  DType dtype = DType::f32;
  std::int64_t batch = 1;
  std::int64_t kv_heads = 1;
  std::int64_t sharing = 1;  ///< Query heads for each key head.
  std::int64_t queries = 1;
  std::int64_t keys = 1;
  std::int64_t head_size = 1;
  std::int64_t value_size = 1;
  /// Whether q and y, and whether k and v, are [batch, positions, heads, size] instead.
  bool q_heads_last = false;
  bool kv_heads_last = false;
  /// Of q, k and v, where they are parts of the tensors that are read.
  std::array<std::optional<HeadsView>, 3> views;

  double scale = 1;
  double softcap = 0;       ///< If not 0, a score s becomes softcap * tanh(s / softcap).
  bool mask_first = false;  ///< Whether that is after the mask is added.
  std::optional<AttentionMask> mask;
  bool has_sinks = false;  ///< If so, each head has one more score, of `dtype`, whose value is zero.
  SoftmaxGuard guard = SoftmaxGuard::masked;
  Masking masking = Masking::skips;
  bool has_lengths =
      false;  ///< If so, a sequence has only that many keys, and its queries are the last of them.
  std::int64_t past = 0;  ///< Otherwise, the first query's position among the keys.
  /// How many keys before and after its own position a query sees, if not all.
  std::optional<std::int64_t> left;
  std::optional<std::int64_t> right;
};

/// The scores of that attention, as [batch, heads, queries, keys]. Reads: the same. Writes: scores.
struct AttentionScoresProblem {
  AttentionProblem attention;
  int stage = 0;  ///< How many of the mask and the cap are applied.
  DType result = DType::f32;
};

/// Turns pairs of the first `rotated` elements of each head by the angle of its position.
/// Reads: x; cosines and sines, both [rows, rotated / 2]; perhaps the i64 [batch, positions] row of each.
/// Writes: y.
struct RotaryProblem {
  DType dtype = DType::f32;
  std::int64_t batch = 1;
  std::int64_t heads = 1;
  std::int64_t positions = 1;
  std::int64_t head_size = 2;
  std::int64_t rotated = 2;
  bool heads_last = false;
  bool interleaved = false;  ///< Whether a pair is two neighbours, and not one element of each half.
  std::int64_t rows = 1;
  bool has_ids = false;  ///< Without them, the sequences take the rows in turn, or all the same ones.
  std::optional<HeadsView>
      view;  ///< Of an x whose heads are last and side by side, and whose sequences follow on.
};

/// Puts new keys and values behind a cache's earlier ones, and turns queries and keys by their positions.
/// Reads: q, k and v, [batch, positions, heads * size], or one tensor that has them side by side; the i32
/// [batch] place of each sequence's last key; then those that it has of the past keys and values, the cosines
/// and sines, and the i64 positions. Writes: q; the keys and the values, [batch, heads, capacity, size]; the
/// i64 [batch] numbers of keys.
struct CacheUpdateProblem {
  DType dtype = DType::f32;
  std::int64_t batch = 1;
  std::int64_t heads = 1;
  std::int64_t kv_heads = 1;
  std::int64_t positions = 1;
  std::int64_t head_size = 1;
  std::int64_t past_capacity = 0;  ///< 0 where there is no past to read.
  std::int64_t capacity = 1;
  bool is_packed = false;
  bool is_first = false;  ///< Whether the new keys are the first, wherever the last is said to be.
  bool in_place = false;  ///< Whether the outputs hold the past already. If not, they end in zeros.
  std::int64_t rotated = 0;
  std::int64_t angle_rows = 0;
  bool interleaved = false;
  std::int64_t position_ids = 0;  ///< How many there are. For the first keys, only the first counts.
};

std::vector<Choice> choices(const CacheUpdateProblem& problem, const Features& features);
void emit(const CacheUpdateProblem& problem, const Choice& choice, Destination& to);
void add_stages(const CacheUpdateProblem& problem, const Operands& operands, Sharder& sharder);

std::vector<Choice> choices(const AttentionProblem& problem, const Features& features);
void emit(const AttentionProblem& problem, const Choice& choice, Destination& to);
void add_stages(const AttentionProblem& problem, const Operands& operands, Sharder& sharder);

std::vector<Choice> choices(const AttentionScoresProblem& problem, const Features& features);
void emit(const AttentionScoresProblem& problem, const Choice& choice, Destination& to);

std::vector<Choice> choices(const RotaryProblem& problem, const Features& features);
void emit(const RotaryProblem& problem, const Choice& choice, Destination& to);

}  // namespace tensorop
