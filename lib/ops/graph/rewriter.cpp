#include "ops/graph/rewriter.hpp"

#include <algorithm>

namespace tensorop::fusion {
namespace {

std::optional<View> applied(Pattern pattern, const Site& site) try {
  site.graph.origin = site.op.origin;
  return pattern(site);
} catch (const Error& error) {
  if (error.code() != ExitCode::bad_input) throw;
  return std::nullopt;
}

}  // namespace

Rewriter::Rewriter(const Graph& before)
    : old_graph(before), users_(before.users()), new_views_(before.values.size()) {
  graph.has_constants = before.has_constants;
}

std::vector<const Op*> Rewriter::old_ops() const {
  const std::vector<bool> needed = old_graph.needed_ops();
  std::vector<const Op*> ops;
  for (std::size_t i = 0; i < needed.size(); ++i) {
    if (needed[i]) ops.push_back(&old_graph.ops[i]);
  }
  std::ranges::stable_partition(
      ops, [&](const Op* op) { return op->operation && old_graph.values[op->outputs[0]].constant; });
  return ops;
}

View Rewriter::moved(const View& old) {
  if (old.value == none) return old;
  std::optional<View>& known = new_views_[old.value];
  if (!known) known = graph.add_value(old_graph.values[old.value]);
  if (old.info.elements() == 0 && known->info.elements() == 0) return known->reshaped(old.shape());
  View view = graph.viewed(*known, old.places, old.shape());
  if (old.origin != none) view.origin = old.origin;
  return view;
}

Op Rewriter::moved(const Op& old) {
  Op op = old;
  graph.origin = old.origin;
  for (View& input : op.inputs) input = moved(input);
  return op;
}

std::vector<View> Rewriter::add(const Op& old, Op op) {
  std::vector<GraphValue> outputs;
  for (const int output : op.operation ? std::vector<int>() : old.outputs)
    outputs.push_back(old_graph.values[output]);
  std::vector<View> results = graph.add_op(std::move(op), outputs);
  for (std::size_t i = 0; i < results.size(); ++i) replace(old.outputs[i], results[i]);
  return results;
}

Graph Rewriter::finish() {
  for (const auto& [name, old] : old_graph.named) {
    const std::optional<View>& known = new_views_[old.value];
    if (const std::optional<View> view = known ? try_view(*known, old.places, old.shape()) : std::nullopt)
      graph.named[name] = *view;
  }
  return std::move(graph);
}

Graph rewritten(const Graph& graph, std::span<const Pattern> patterns) {
  Rewriter rewriter(graph);
  std::set<int> shared;
  for (const Op* old : rewriter.old_ops()) {
    const Op op = rewriter.moved(*old);
    const std::vector<View> results = rewriter.add(*old, op);
    const std::size_t added = rewriter.graph.ops.size() - 1;
    const auto is_empty = [](const View& view) { return view.value != none && view.info.elements() == 0; };
    if (!op.operation || results.size() != 1 || is_empty(results[0]) ||
        std::ranges::any_of(op.inputs, is_empty))
      continue;
    if (rewriter.users(old->outputs[0]).size() > 1) shared.insert(results[0].value);
    Site site{rewriter.graph, op, results.front(), {}, shared};
    for (const View& input : old->inputs)
      site.sole_use.push_back(input.value != none && rewriter.users(input.value).size() == 1);
    for (const Pattern pattern : patterns) {
      const std::size_t first_new = rewriter.graph.ops.size();
      const std::optional<View> other = applied(pattern, site);
      if (!other) continue;
      if (other->info.dtype != site.result.info.dtype ||
          other->info.elements() != site.result.info.elements())
        throw system_failure("internal error: fusion made {} of {}", describe(other->info),
                             describe(site.result.info));
      rewriter.replace(old->outputs.front(), *other);
      if (std::exchange(rewriter.graph.ops[added].checks_values, false))
        rewriter.graph.keep_checks_from(first_new);
      break;
    }
  }
  return rewriter.finish();
}

}  // namespace tensorop::fusion
