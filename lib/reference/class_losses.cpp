#include "reference/class_losses.hpp"

#include "reference/normalizations.hpp"
#include "reference/tabulate.hpp"

namespace tensorop::reference {

Answer class_losses(const ClassLoss& form, std::span<const Tensor> inputs, Range range) {
  const Tensor& scores = inputs[0];
  const Lines lines(scores.shape(), {1});
  Sum weights;
  const auto loss_of = [&](std::int64_t line) {
    const std::int64_t target = to_signed(inputs[1].dtype(), inputs[1].bits(line));
    if (target == form.ignored) return Estimate();
    const double weight = inputs.size() > 2 ? inputs[2].value(target) : 1;
    const Line<double> values = lines.values(scores, line);
    weights.add(weight);
    return (form.takes_logits ? softmax(true)(values)(values[target]) : values[target]) * -weight;
  };
  if (!form.reduces) return tabulate(scores.dtype(), range, loss_of);
  return tabulate(scores.dtype(), range, [&](std::int64_t) {
    Sum losses;
    for (std::int64_t line = 0; line < inputs[1].elements(); ++line) losses.add(loss_of(line));
    const auto count = static_cast<double>(inputs[1].elements());
    return form.averages ? losses.over(count) / weights.over(count) : losses.total();
  });
}

}  // namespace tensorop::reference
