#pragma once

#include <set>

#include "ops/graph/graph.hpp"

namespace tensorop::fusion {

/// Builds a graph anew, op by op, without the ops that nothing needs.
class Rewriter {
 public:
  /// `before` must outlive this.
  explicit Rewriter(const Graph& before);

  /// The needed ops of the old graph in an order that runs, with those on constants first.
  [[nodiscard]] std::vector<const Op*> old_ops() const;
  /// One of the old graph's views, in the new graph.
  View moved(const View& old);
  /// An old op, on the new graph's values. It is not added yet.
  Op moved(const Op& old);
  /// Adds an op that stands for an old one.
  std::vector<View> add(const Op& old, Op op);
  /// From now on, this stands for one of the old graph's values.
  void replace(int old_value, const View& view) { new_views_[old_value] = view; }
  [[nodiscard]] bool is_replaced(int old_value) const { return new_views_[old_value].has_value(); }
  /// The old graph's ops that read a value.
  [[nodiscard]] const std::vector<int>& users(int old_value) const { return users_[old_value]; }
  Graph finish();

  const Graph& old_graph;
  Graph graph;

 private:
  std::vector<std::vector<int>> users_;
  std::vector<std::optional<View>> new_views_;
};

/// An op that has just been added to a graph, for a pattern to look back from.
struct Site {
  Graph& graph;
  Op op;
  View result;  ///< Its one output.
  /// For each input, whether nothing else reads the value. If not, to compute it anew is to compute it twice.
  std::vector<bool> sole_use;
  const std::set<int>& shared;  ///< The values so far that several ops read.
};

/// Gives another way to compute the result, or nothing. It may add ops, and those that are left without a use
/// are dropped; so a value with a second user stays as it is. To throw `bad_input` is to give nothing.
using Pattern = std::optional<View> (*)(const Site&);

/// With each op that has one output replaced by the first of the patterns that gives something.
Graph rewritten(const Graph& graph, std::span<const Pattern> patterns);

}  // namespace tensorop::fusion
