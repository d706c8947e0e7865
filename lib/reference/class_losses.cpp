#include "reference/class_losses.hpp"

#include "reference/normalizations.hpp"
#include "reference/tabulate.hpp"
#include "tensor/parallel.hpp"

namespace tensorop::reference {

Answer class_losses(const ClassLoss& form, std::span<const Tensor> inputs, Range range) {
  const Tensor& scores = inputs[0];
  const Lines lines(scores.shape(), {1});
  const auto weight_of = [&](std::int64_t target) { return inputs.size() > 2 ? inputs[2].value(target) : 1; };
  const auto loss_of = [&](std::int64_t line) {
    const std::int64_t target = integer_at(inputs[1], line);
    if (target == form.ignored) return Estimate();
    const Line<double> values = lines.values(scores, line);
    return (form.takes_logits ? softmax(true)(values)(values[target]) : values[target]) * -weight_of(target);
  };
  if (!form.reduces) return tabulate(scores.dtype(), range, loss_of);
  return tabulate(scores.dtype(), range, [&](std::int64_t) {
    constexpr std::int64_t block = 1 << 16;
    const std::int64_t least_lines = form.takes_logits ? block / (lines.length() + 1) : block;
    Sum losses;
    Sum weights;
    // The lines are shared among the cores, and then added in their order.
    for (std::int64_t first = 0; first < inputs[1].elements(); first += block) {
      std::vector<Estimate> each(std::min(block, inputs[1].elements() - first));
      parallel_for({0, std::ssize(each)}, least_lines, [&](Range some) {
        for (std::int64_t i = some.first; i < some.first + some.count; ++i) each[i] = loss_of(first + i);
      });
      for (std::int64_t i = 0; i < std::ssize(each); ++i) {
        losses.add(each[i]);
        if (const std::int64_t target = integer_at(inputs[1], first + i); target != form.ignored)
          weights.add(weight_of(target));
      }
    }
    const auto count = static_cast<double>(inputs[1].elements());
    return form.averages ? losses.over(count) / weights.over(count) : losses.total();
  });
}

}  // namespace tensorop::reference
