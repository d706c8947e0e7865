#pragma once

#include <unordered_map>
#include <unordered_set>

#include "harness/models/model_runner.hpp"
#include "harness/models/perturbation.hpp"
#include "harness/models/unrounded_values.hpp"
#include "model/inputs.hpp"
#include "model/narrowing.hpp"

namespace tensorop {

/// Whether two honest runtimes may differ in a call's results, from the same inputs.
bool may_round(const Call& call);

/// Its subgraphs' reads count too.
bool reads_any(const Node& node, const std::unordered_set<Slot>& slots);

/// The dump's tensor for a value of the main graph.
const TensorSource* find_golden(const Model& model, const NamedSources& goldens, Slot slot);

/// Whether a golden can stand for a node's output. One of another type or shape would make the next nodes
/// fail too, unless its extents follow from data.
bool can_replace(const TensorInfo& golden, const TensorInfo& ours, bool has_late_extents);

/// A node of the main graph, and an input of its call.
using NodeOperand = std::pair<const Node*, int>;

/// A run of the reference in which each result is moved by a share of its own bound, as another runtime's
/// roundings would move it. Where the dump has a value, the run goes on from that.
class PerturbedRun final : private Visitor {
 public:
  /// What the runs of one model share. The first to come to a node fills it in.
  struct Shared {
    ModelRunner& runner;
    const NamedSources& goldens;
    std::int64_t free_bytes = 0;  ///< For `bounds`.
    std::unordered_map<const Node*, std::vector<RoundingBounds>> bounds;
    std::unordered_map<const Node*, bool> exact;
    std::unordered_map<const Node*, std::int64_t> calls;  ///< Within each node of the main graph.
    std::vector<NodeOperand> small_operands;  ///< As biases and scales are, in the order of their nodes.
    bool has_drawn = false;                   ///< Whether a random node's values are missing from the dump.
    bool has_chosen = false;                  ///< The same for a node with open choices.
    double least_fault = 0;                   ///< Of the narrowest type that was computed in.
  };

  /// How a run differs from the reference's own. With none of these, it does not.
  struct Change {
    std::optional<Directions> directions;
    std::uint64_t redraw = 0;    ///< Added to the random nodes' seeds.
    std::uint64_t choice = 0;    ///< Seeds the open choices, unless it is 0.
    bool keeps_f32 = false;      ///< Between 16-bit nodes, which `directions` then do not move.
    std::optional<double> grid;  ///< As UnroundedValues takes it.
    std::optional<NodeOperand> without;
  };

  PerturbedRun(Shared& shared, Interpreter start, const Change& change)
      : shared_(shared), interpreter_(std::move(start)), change_(change), unrounded_(change.grid) {}

  /// Runs on to a node of the main graph, which must not be an earlier one than the last time. Gives the
  /// tensors in one of its outputs as computed, or none if that failed.
  std::vector<NamedValue> tensors_at(const Node& node, Slot slot);
  /// The call that computed that output, perhaps under another shape, and which of its own that is.
  struct Maker {
    Call call;
    int output = 0;
  };
  [[nodiscard]] std::optional<Maker> maker_of(Slot slot) const;
  /// Whether that node's outputs follow from indices that were chosen by comparing floats.
  [[nodiscard]] bool follows_indices() const { return follows_indices_; }

 private:
  std::vector<Value> compute(const Node& node, const Call& call) override;
  [[nodiscard]] bool repeats() const override { return !is_skipped(*outer_); }
  void start(const Node& node) override;
  void fail(const Node& node, const Error& error) override;
  void finish(const Node& node, NodeOutputs& outputs) override;

  [[nodiscard]] const TensorSource* golden_of(Slot slot) const;
  [[nodiscard]] bool is_skipped(const Node& node) const;
  [[nodiscard]] std::optional<Directions> directions_for(std::uint64_t tensor) const;
  void note_maker(const Node& node, const Call& call);
  void note_small_operands(const Node& node, const Call& call);
  [[nodiscard]] bool casts_rounded_input(const Node& node) const;
  bool rounds(const Node& node, const Call& call);
  std::vector<Value> compute_and_perturb(const Node& node, const Call& call);

  Shared& shared_;
  Interpreter interpreter_;
  Change change_;
  const Node* target_ = nullptr;
  const Node* outer_ = nullptr;  // The main graph's node in hand.
  std::int64_t calls_ = 0;       // Within that.
  bool is_rounded_ = false;      // Whether its 16-bit outputs may stand for wider ones.
  bool follows_indices_ = false;
  std::unordered_set<Slot> rounded_;
  std::unordered_set<Slot> picked_;
  UnroundedValues unrounded_;
  std::optional<Call> last_call_;  // But for views.
  std::vector<Slot> last_outputs_;
  NodeOutputs computed_;
};

}  // namespace tensorop
