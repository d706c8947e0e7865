#include "reference/class_losses.hpp"

#include <fmt/core.h>

#include "families/map/formulas.hpp"
#include "families/reduce/problem.hpp"
#include "ops/composer.hpp"
#include "ops/index_kernels.hpp"
#include "ops/operators.hpp"
#include "reference/normalizations.hpp"

namespace tensorop {
namespace {

void check_targets(const reference::ClassLoss& form, Operation& operation) {
  const std::vector<TensorInfo>& inputs = operation.inputs;
  if (inputs[0].rank() < 2)
    throw bad_input("the scores are {}; wanted [batch, classes, ...]", describe(inputs[0]));
  const std::string name = form.takes_logits ? "labels" : "target";
  const std::int64_t classes = inputs[0].shape[1];
  Shape shape = inputs[0].shape;
  shape.erase(shape.begin() + 1);
  if (index_input(operation, 1, name).shape != shape)
    throw bad_input("input '{}' is {}; wanted {}, the scores' shape without the classes", name,
                    describe(inputs[1]), format_shape(shape));
  if (inputs.size() > 2 && inputs[2] != TensorInfo{inputs[0].dtype, {classes}})
    throw bad_input("the weights are {}; wanted {} {}, one for each class", describe(inputs[2]),
                    name_of(inputs[0].dtype), classes);
  require_within(operation, 1, name, {.least = 0, .most = classes - 1, .spared = form.ignored},
                 form.ignored ? fmt::format("or the ignored {}", *form.ignored)
                              : fmt::format("since there are {} classes", classes));
}

void lower_class_loss(const reference::ClassLoss& form, Operation& operation) {
  const DType type = operation.inputs[0].dtype;
  const DType real = computed_type(type);
  const AxisSplit split = split_at(operation.inputs[0].shape, 1, 2);
  Composer composer(operation);
  Lowered scores = composer.input(0);
  // Unless the log probabilities are wanted, only the targets' are worked out.
  const bool from_totals = form.takes_logits && operation.outputs.size() == 1 && scores.info.elements() > 0;
  if (form.takes_logits && !from_totals)
    scores = composer.call("log_softmax", {composer.cast(scores, real)}, R"({"axis": 1})");
  const std::int64_t ignored = form.ignored.value_or(-1);
  const bool weighted = operation.has_input(2);
  const std::int64_t targets = operation.inputs[1].elements();
  const std::int64_t rows = !form.averages ? 1 : weighted ? 4 : 2;
  GenerateProblem each{.kernel = "class_losses",
                       .output = {form.reduces ? real : type, {rows, targets}},
                       .inputs = {{"targets", operation.inputs[1]}, {"scores", scores.info}},
                       .extents = {{"targets", targets}, {"inner", split.inner}},
                       .numbers = {{"classes", split.length},
                                   {"ignored", ignored >= 0 && ignored < split.length ? ignored : -1}},
                       .computes_in = real};
  std::vector<Lowered> reads{composer.input(1), scores};
  if (weighted) {
    each.inputs.push_back({"weights", operation.inputs[2]});
    reads.push_back(composer.input(2));
  }
  if (from_totals) {
    const ReduceProblem totals{
        type, {.kind = Reducer::Kind::log_sum_exp, .partial = true}, split.outer, split.length, split.inner};
    reads.push_back(composer.solve(totals, {scores}, {real, {targets, 2}}));
    each.inputs.push_back({"totals", reads.back().info});
  }
  Lowered loss = composer.solve(each, reads, each.output);
  // A ratio of two means, since a sum may overflow where they do not.
  if (form.reduces)
    loss = composer.call(form.averages ? "reduce_mean" : "reduce_sum", {loss}, R"({"axes": [1]})");
  if (form.averages) {
    const GenerateProblem ratio{.kernel = "mean_loss",
                                .output = operation.outputs[0],
                                .inputs = {{"means", loss.info}},
                                .constants = {{"WEIGHTED", weighted ? 1 : 0}},
                                .computes_in = real};
    loss = composer.solve(ratio, {loss}, ratio.output);
  }
  composer.give(0, composer.cast(loss, type).reshaped(operation.outputs[0].shape));
  if (operation.outputs.size() > 1) composer.give(1, composer.cast(scores, type));
  composer.finish();
}

void define_class_loss(bool takes_logits, Params& params, Operation& operation) {
  reference::ClassLoss form{takes_logits, params.text("reduction") != "none",
                            params.text("reduction") == "mean"};
  if (params.has("ignore_index")) form.ignored = params.integer("ignore_index");
  check_targets(form, operation);
  const TensorInfo& scores = operation.inputs[0];
  const TensorInfo& targets = operation.inputs[1];
  set_output(operation, 0, {scores.dtype, form.reduces ? Shape() : targets.shape});
  if (operation.outputs.size() > 1) set_output(operation, 1, scores);
  count_bytes(operation, targets.bytes() +
                             (takes_logits ? scores.elements() : targets.elements()) * size_of(scores.dtype));
  operation.flops = takes_logits ? saturating_product(scores.elements(), 5) : targets.elements();
  operation.sum_length =
      std::max<std::int64_t>({takes_logits ? scores.shape[1] : 1, form.reduces ? targets.elements() : 1, 1});
  lower_class_loss(form, operation);
  operation.reference = [form](std::span<const Tensor> inputs, int output, Range range) {
    if (output == 0) return reference::class_losses(form, inputs, range);
    return reference::normalize(reference::softmax(true), inputs[0], {inputs[0].shape(), {1}}, {},
                                inputs[0].dtype(), range);
  };
}

}  // namespace

std::vector<OperatorSchema> class_loss_operators() {
  const OperatorSchema likelihood{
      .name = "negative_log_likelihood_loss",
      .group = "Reductions",
      .summary = "Minus each target's score, times its class's weight",
      .inputs = {{"input", "[batch, classes, ...] of log probabilities"},
                 {"target", "i32 or i64 [batch, ...]: classes"},
                 {"weight", "[classes]", true}},
      .outputs = {{"loss", "One value, or without a reduction one for each target"}},
      .params = {{"reduction",
                  ParamKind::choice,
                  "mean",
                  "The mean divides by the sum of the targets' weights",
                  false,
                  {"none", "sum", "mean"}},
                 {.name = "ignore_index",
                  .kind = ParamKind::integer,
                  .help = "A target that has no loss and no weight",
                  .pytorch_note = "PyTorch ignores -100"}},
      .types = float_types(),
      .example = {{"rand:{T}:6x5", "rand:i64:6:0..4"}},
      .define = std::bind_front(define_class_loss, false)};
  OperatorSchema entropy = likelihood;
  entropy.name = "softmax_cross_entropy_loss";
  entropy.summary = "negative_log_likelihood_loss of a log_softmax over the classes";
  entropy.inputs[0] = {"scores", "[batch, classes, ...] of logits"};
  entropy.inputs[1].name = "labels";
  entropy.inputs[2].name = "weights";
  entropy.outputs.push_back({"log_prob", "The log_softmax", true});
  entropy.define = std::bind_front(define_class_loss, true);
  return {likelihood, entropy};
}

}  // namespace tensorop
