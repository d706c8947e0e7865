#pragma once

#include "model/walk.hpp"

namespace tensorop {

/// Runs an If, a Loop or a Scan. Its slicing and stacking are ordinary calls, which the visitor computes.
class ControlFlow {
 public:
  ControlFlow(Walk& walk, const Node& node, Visitor& visitor) : walk_(walk), node_(node), visitor_(visitor) {}

  /// None if the outputs cannot be had.
  std::vector<Held> run(std::span<const Held> inputs);

 private:
  using Values = std::vector<Held>;

  Values run_graph(const std::string& name, std::span<const Held> inputs);
  Held compute(std::string_view op, const Json& params, std::span<const Held> inputs);
  Held slice(const Held& whole, std::size_t axis, std::int64_t position);
  /// Along a new axis. With no parts, `port` says what is empty.
  Held stack(Values parts, std::int64_t axis, const Port& port);
  Values loop(std::span<const Held> inputs);
  Values scan(std::span<const Held> inputs, const std::string& directions);
  Values scan_batch(std::span<const Held> inputs);

  Walk& walk_;
  const Node& node_;
  Visitor& visitor_;
};

}  // namespace tensorop
