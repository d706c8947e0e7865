#include "harness/porting/kept_search.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace tensorop {
namespace {

using NodeList = std::vector<const Node*>;

class KeptSearch {
 public:
  KeptSearch(const FloatForms& forms, const NodeLosses& losses, const Holds& holds)
      : forms_(forms), losses_(losses), holds_(holds) {}

  std::optional<NodeSet> search(const NodeSet& candidates, int spare_runs) {
    NodeList ranked = by_suspicion(candidates);
    const std::optional<std::size_t> count = least_that_hold(ranked);
    if (!count) return std::nullopt;
    ranked.resize(*count);
    return pruned(ranked, spare_runs);
  }

 private:
  [[nodiscard]] NodeLoss loss_of(const Node* node) const {
    return losses_.contains(node) ? losses_.at(node) : NodeLoss();
  }

  // A node that loses more than rounding explains has terms that cancel. Keeping it helps only if its inputs
  // keep their digits too, so the suspicion goes back to their makers, and fades on the way. Products come
  // late, since they are what the narrow type is for.
  [[nodiscard]] NodeList by_suspicion(const NodeSet& candidates) const {
    constexpr double fading_db = 6;
    constexpr double product_db = 10;
    std::unordered_map<Slot, double> passed_back;
    std::vector<std::pair<double, const Node*>> scored;
    for (const Node* node : std::views::reverse(forms_.nodes())) {
      const NodeLoss loss = loss_of(node);
      double snr = loss.closeness.snr_db();
      for (const Slot slot : node->outputs) {
        if (passed_back.contains(slot)) snr = std::min(snr, passed_back[slot]);
      }
      if (candidates.contains(node))
        scored.emplace_back(snr + (product_flops(forms_.trace(), *node) > 0 ? product_db : 0), node);
      if (forms_.of(*node) == nullptr || loss.overflows() || snr >= snr_of_rounding(forms_.narrow()))
        continue;
      const double faded = std::max(snr, 0.0) + (forms_.of(*node)->only_moves ? 0 : fading_db);
      for (const Slot slot : node->inputs) {
        double& least = passed_back.try_emplace(slot, faded).first->second;
        least = std::min(least, faded);
      }
    }
    std::ranges::stable_sort(scored, {}, [](const auto& entry) { return entry.first; });
    NodeList ranked;
    for (const auto& [snr, node] : scored) ranked.push_back(node);
    return ranked;
  }

  /// How many nodes must be kept, counting from the most suspect. To save runs, the count may be an eighth
  /// too high.
  [[nodiscard]] std::optional<std::size_t> least_that_hold(const NodeList& ranked) const {
    const auto first_hold = [&](std::size_t count) {
      return holds_({ranked.begin(), ranked.begin() + static_cast<std::ptrdiff_t>(count)});
    };
    const auto overflowing = static_cast<std::size_t>(
        std::ranges::count_if(ranked, [&](const Node* node) { return loss_of(node).overflows(); }));
    if (overflowing > 0 && first_hold(overflowing)) return overflowing;
    std::size_t too_few = overflowing;
    std::size_t enough = overflowing;
    for (std::size_t more = 2 + ranked.size() / 64; enough == too_few; more *= 4) {
      if (too_few == ranked.size()) return std::nullopt;
      enough = std::min(overflowing + more, ranked.size());
      if (!first_hold(enough)) too_few = enough;
    }
    while (enough - too_few > 1 + (enough - overflowing) / 8) {
      const std::size_t middle = (too_few + enough) / 2;
      (first_hold(middle) ? enough : too_few) = middle;
    }
    return enough;
  }

  /// The layers of a network repeat, and what one can do without the others mostly can too.
  [[nodiscard]] std::vector<NodeList> alike(const NodeList& nodes) const {
    std::map<std::tuple<std::string, Shape, bool>, NodeList> by_kind;
    for (const Node* node : nodes) {
      const TensorInfo* info = forms_.trace().info(node->outputs.front());
      by_kind[{node->op_type, info != nullptr ? info->shape : Shape(), loss_of(node).overflows()}].push_back(
          node);
    }
    std::vector<NodeList> groups;
    for (auto& [kind, group] : by_kind) groups.push_back(std::move(group));
    return groups;
  }

  [[nodiscard]] NodeSet pruned(const NodeList& needed, int runs) const {
    NodeSet kept(needed.begin(), needed.end());
    const auto worth = [&](const NodeList& group) {
      std::int64_t flops = 0;
      for (const Node* node : group) flops += product_flops(forms_.trace(), *node);
      return std::pair(flops, group.size());
    };
    for (std::vector<NodeList> groups = alike(needed); !groups.empty() && runs > 0;) {
      const auto next = std::ranges::max_element(groups, {}, worth);
      const NodeList group = std::move(*next);
      groups.erase(next);
      NodeSet fewer = kept;
      for (const Node* node : group) fewer.erase(node);
      runs -= fewer.empty() ? 0 : 1;
      if (!fewer.empty() && holds_(fewer)) {
        kept = std::move(fewer);
      } else if (group.size() > 1 && !loss_of(group.front()).overflows()) {
        const auto middle = group.begin() + std::ssize(group) / 2;
        groups.insert(groups.end(), {{middle, group.end()}, {group.begin(), middle}});
      }
    }
    return kept;
  }

  const FloatForms& forms_;
  const NodeLosses& losses_;
  const Holds& holds_;
};

}  // namespace

std::int64_t product_flops(const ModelTrace& trace, const Node& node) {
  const ModelTrace::Calls* calls = trace.calls(node);
  return calls != nullptr && node.schema != nullptr && node.schema->matrix_product ? calls->flops : 0;
}

std::optional<NodeSet> search_kept(const FloatForms& forms, const NodeSet& candidates,
                                   const NodeLosses& losses, const Holds& holds, int spare_runs) {
  return KeptSearch(forms, losses, holds).search(candidates, spare_runs);
}

}  // namespace tensorop
