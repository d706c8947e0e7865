#include "reference/answer.hpp"

#include <algorithm>
#include <memory>

namespace tensorop::reference {

double Roundoffs::bound(const Estimate& estimate) const {
  const Loss& loss = estimate.loss;
  double sum = own * loss.own;
  if (textbook > 0)
    sum += textbook * loss.textbook + narrow * std::max(loss.narrow - rounding(estimate.value), 0.0);
  // An infinity among the terms must not let everything pass.
  return std::isfinite(sum) ? sum : 0;
}

Answer::Answer(const TensorInfo& info, std::vector<Estimate> estimates) : values(info) {
  for (std::int64_t i = 0; i < std::ssize(estimates); ++i)
    values.set_bits(i, float_bits(info.dtype, estimates[i].value));
  bounds = [kept = std::make_shared<const std::vector<Estimate>>(std::move(estimates))](
               const Roundoffs& roundoffs) {
    std::vector<double> each(kept->size());
    std::ranges::transform(*kept, each.begin(), [&](const Estimate& one) { return roundoffs.bound(one); });
    return each;
  };
}

Answer Answer::part(Range range) const {
  if (!bounds) return values.view(range);
  return {values.view(range), [range, whole = bounds](const Roundoffs& roundoffs) {
            const std::vector<double> all = whole(roundoffs);
            return std::vector(all.begin() + range.first, all.begin() + range.first + range.count);
          }};
}

}  // namespace tensorop::reference
