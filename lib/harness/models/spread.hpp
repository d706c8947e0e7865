#pragma once

#include <vector>

#include "model/call.hpp"

namespace tensorop {

/// How far each element of a tensor has moved, in runs that differ only as honest runtimes do.
class Spread {
 public:
  /// An element's bound is `margin` times as far as it has moved.
  Spread(Tensor centre, double margin)
      : centre_(std::move(centre)), margin_(margin), farthest_(centre_.elements()) {}

  /// Takes in a run with other roundings. It has the centre's type and shape.
  void add(const Tensor& moved);
  /// Takes in a run with other random numbers. Nothing is known of an element that they change.
  void add_redrawn(const Tensor& moved);

  /// Each element's `atol`, with `least` added.
  [[nodiscard]] std::vector<double> atols(double least) const;
  /// For `actual` and `golden` as the indices that `call` picks from this tensor: two indices may differ
  /// where the values that they pick are within their bounds of each other.
  [[nodiscard]] std::vector<double> index_atols(const Call& call, const Tensor& actual,
                                                const Tensor& golden) const;
  /// Whether an element is finite in some runs and not in others.
  [[nodiscard]] bool is_at_an_edge(std::int64_t index) const { return !at_edge_.empty() && at_edge_[index]; }

 private:
  Tensor centre_;
  double margin_;
  std::vector<double> farthest_;
  std::vector<bool> at_edge_;
};

/// Whether an output holds the places of the greatest or least elements of the first input.
bool picks_by_rank(const Call& call, int output);

}  // namespace tensorop
