// A composed operator's reference is that of its steps. Their worst cases would add up to a bound that allows
// anything. So a result may be off by its last step's bound, and by a few times as far as it moves when each
// earlier step's elements go to one end or the other of their own.

#include <algorithm>
#include <mutex>

#include "ops/graph/composition.hpp"
#include "ops/group/step_bounds.hpp"
#include "reference/line_notes.hpp"
#include "reference/tabulate.hpp"
#include "tensor/parallel.hpp"
#include "tensor/splitmix.hpp"

namespace tensorop {
namespace {

using reference::Answer;
using reference::Roundoffs;

Answer whole_answer(const Operation& operation, const std::shared_ptr<const std::vector<Tensor>>& inputs,
                    int output) {
  const TensorInfo& info = operation.outputs[output];
  Tensor values(info);
  const auto pieces = std::make_shared<std::vector<std::pair<Range, Answer>>>();
  reference::LineNotes notes;
  std::mutex mutex;
  parallel_for({0, info.elements()}, (1 << 16) / std::max<std::int64_t>(operation.sum_length, 1),
               [&](Range range) {
                 const reference::LineNotes::Use remember(notes);
                 const Answer piece = operation.reference(*inputs, output, range);
                 std::ranges::copy(piece.values.bytes(), values.view(range).bytes().begin());
                 const std::scoped_lock lock(mutex);
                 pieces->emplace_back(range, piece);
               });
  // A piece's bounds may refer to the inputs.
  return {values, [inputs, pieces, count = info.elements()](const Roundoffs& roundoffs) {
            std::vector<double> bounds(count);
            parallel_for({0, std::ssize(*pieces)}, 1, [&](Range some) {
              for (const auto& [range, piece] : std::span(*pieces).subspan(some.first, some.count)) {
                if (piece.bounds) std::ranges::copy(piece.bounds(roundoffs), bounds.begin() + range.first);
              }
            });
            return bounds;
          }};
}

std::vector<Tensor> operands_of(const fusion::Op& op, std::span<const Answer> values) {
  std::vector<Tensor> tensors;
  for (const fusion::View& view : op.inputs)
    tensors.push_back(view.value == fusion::none ? Tensor(view.info)
                                                 : values[view.value].values.reshaped(view.shape()));
  return op.operation->reference_inputs ? op.operation->reference_inputs(tensors) : tensors;
}

void run_step(const fusion::Op& op, std::vector<Answer>& values) {
  const Operation& operation = *op.operation;
  const auto inputs = std::make_shared<const std::vector<Tensor>>(operands_of(op, values));
  const std::vector<Answer> all =
      operation.whole_reference ? operation.whole_reference(*inputs) : std::vector<Answer>();
  for (int i = 0; i < std::ssize(op.outputs); ++i)
    values[op.outputs[i]] = all.empty() ? whole_answer(operation, inputs, i) : all[i];
}

// Each value of the graph, as far as so many of its ops make them.
std::vector<Answer> values_after(const fusion::Graph& graph, std::size_t ops,
                                 std::span<const Tensor> inputs) {
  std::vector<Answer> values;
  for (const fusion::GraphValue& value : graph.values)
    values.emplace_back(value.name != fusion::none ? inputs[value.name]
                        : value.data               ? value.data()
                                                   : Tensor());
  for (const fusion::Op& op : std::span(graph.ops).first(ops)) run_step(op, values);
  return values;
}

// So few runs may leave an element where it was by chance, but not most of its row.
void raise_to_medians(std::vector<double>& moves, std::int64_t row_length) {
  for (auto row = moves.begin(); row != moves.end(); row += row_length) {
    std::vector sorted(row, row + row_length);
    std::ranges::nth_element(sorted, sorted.begin() + row_length / 2);
    for (double& move : std::span(row, row_length)) move = std::max(move, sorted[row_length / 2]);
  }
}

class ComposedBounds {
 public:
  ComposedBounds(std::shared_ptr<const fusion::Graph> graph, std::vector<Answer> unmoved)
      : graph_(std::move(graph)), unmoved_(std::move(unmoved)) {}

  /// The outputs share their runs.
  std::vector<double> of(int value, const Roundoffs& roundoffs) {
    const auto [entry, is_new] =
        known_.try_emplace({roundoffs.own, roundoffs.textbook, roundoffs.narrow, roundoffs.typical});
    if (is_new) entry->second = of_outputs(roundoffs);
    return entry->second.at(value);
  }

 private:
  using ByValue = std::map<int, std::vector<double>>;

  [[nodiscard]] std::span<const fusion::Op> steps() const {
    return std::span(graph_->ops).first(graph_->ops.size() - 1);
  }

  // The first run goes up throughout, as roundings of equal values do. An integer at a tie goes each way
  // once.
  static Tensor pushed(int value, const Tensor& now, const std::vector<double>& bounds, int run) {
    const Ends ends = ends_of(now, bounds, true);
    const std::uint64_t key = splitmix(run, value);
    return reference::tabulate(now.dtype(), {0, now.elements()}, [&](std::int64_t i) {
      const bool goes_up = run == 0 || ((run > 1 || is_float(now.dtype())) && splitmix(key, i) % 2 == 0);
      return ends.at(goes_up ? 1 : 0).bits(i);
    });
  }

  void add_moves(int run, const ByValue& own, ByValue& moves) const {
    std::vector<Answer> values = unmoved_;
    std::vector<bool> has_moved(values.size());
    for (const fusion::Op& op : steps()) {
      const bool is_affected = std::ranges::any_of(op.inputs, [&](const fusion::View& view) {
        return view.value != fusion::none && has_moved[view.value];
      });
      if (is_affected) run_step(op, values);
      for (const int output : op.outputs) {
        const Tensor now = values[output].values;
        for (std::int64_t i = 0; is_affected && moves.contains(output) && i < now.elements(); ++i) {
          const double distance = std::abs(now.value(i) - unmoved_[output].values.value(i));
          if (std::isfinite(distance)) moves[output][i] = std::max(moves[output][i], distance);
        }
        const bool rounds = op.operation->sum_length > 0;
        has_moved[output] = is_affected || rounds;
        if (rounds && &op != &steps().back()) values[output] = pushed(output, now, own.at(output), run);
      }
    }
  }

  [[nodiscard]] ByValue of_outputs(const Roundoffs& roundoffs) const {
    constexpr int runs = 4;
    ByValue own;
    for (const fusion::Op& op : steps()) {
      for (const int output : op.outputs)
        own[output] = own_bounds(*op.operation, unmoved_[output], roundoffs);
    }
    ByValue moves;
    for (const fusion::View& output : graph_->ops.back().inputs)
      moves[output.value].resize(output.info.elements());
    for (int run = 0; run < runs; ++run) add_moves(run, own, moves);
    for (auto& [value, each] : moves) {
      const Shape& shape = graph_->values[value].info.shape;
      if (!shape.empty()) raise_to_medians(each, shape.back());
      for (std::size_t i = 0; i < each.size(); ++i)
        each[i] = (roundoffs.typical ? 1 : 3) * each[i] + (own.contains(value) ? own[value][i] : 0);
    }
    return moves;
  }

  std::shared_ptr<const fusion::Graph> graph_;
  std::vector<Answer> unmoved_;
  std::map<std::tuple<double, double, double, bool>, ByValue> known_;
};

// Whether the last step gives the one output, by ranges, and is the only one that rounds.
bool ends_in_only_rounding(const fusion::Graph& graph) {
  const std::vector<fusion::View>& outputs = graph.ops.back().inputs;
  if (outputs.size() != 1 || graph.ops.size() < 2) return false;
  const fusion::Op& last = graph.ops.end()[-2];
  return last.outputs.front() == outputs.front().value && !last.operation->whole_reference &&
         std::all_of(graph.ops.begin(), graph.ops.end() - 2,
                     [](const fusion::Op& op) { return op.operation->sum_length == 0; });
}

}  // namespace

void set_composed_reference(const std::shared_ptr<const fusion::Graph>& graph, Operation& operation) {
  if (ends_in_only_rounding(*graph)) {
    const fusion::Op& last = graph->ops.end()[-2];
    operation.reference_inputs = [graph](std::span<const Tensor> inputs) {
      return operands_of(graph->ops.end()[-2], values_after(*graph, graph->ops.size() - 2, inputs));
    };
    operation.reference = last.operation->reference;
    operation.error = last.operation->error;
    return;
  }
  operation.whole_reference = [graph](std::span<const Tensor> inputs) {
    const std::vector<Answer> unmoved = values_after(*graph, graph->ops.size() - 1, inputs);
    const auto bounds = std::make_shared<ComposedBounds>(graph, unmoved);
    std::vector<Answer> answers;
    for (const fusion::View& output : graph->ops.back().inputs) {
      answers.emplace_back(unmoved[output.value].values.reshaped(output.shape()),
                           [bounds, value = output.value](const Roundoffs& roundoffs) {
                             return bounds->of(value, roundoffs);
                           });
    }
    return answers;
  };
}

}  // namespace tensorop
