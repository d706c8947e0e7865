#include "reference/element_losses.hpp"

#include <algorithm>
#include <map>

#include "reference/sum.hpp"

namespace tensorop::reference {
namespace {

using Arguments = std::span<const Element>;

/// Of a formula that adds or subtracts about 1 and then multiplies by `scale`, or of a fit with an absolute
/// error: a small result has lost its digits.
Loss beside_one(double scale, double y) {
  return {.textbook = 20 * rounding(scale), .narrow = 3 * rounding(y)};
}

/// x times a gate between 0 and 1. Beyond 16 every gate is shut or open.
Loss gated_by_one(Arguments x, double y) {
  return beside_one(std::min(std::abs(x[0].real()), 16.0), y);
}

/// The gate is computed first, and may underflow where its product with b would not.
Loss of_gated_product(Arguments x, double y) {
  const double least_normal = x[0].type == DType::f64 ? 0x1p-1022 * 0x1p53 : 0x1p-126 * 0x1p24;
  Loss loss = (gated_by_one(x, 0) + Loss{.own = rounding(least_normal)}) * x[1].real();
  loss.narrow = 4 * rounding(y);
  return loss;
}

Sum sum_of_terms(Arguments x) {
  Sum sum;
  for (const Element term : x) sum.add(term.real());
  return sum;
}

/// Other tools add one tensor after the other.
Loss of_running_sum(Arguments x) {
  Estimate running = x[0].real();
  for (const Element term : x.subspan(1)) running = running + term.real();
  Loss loss = sum_of_terms(x).total().loss;
  loss.narrow = running.loss.narrow;
  return loss;
}

}  // namespace

ElementLoss element_loss(std::string_view name) {
  static const std::map<std::string_view, ElementLoss> losses{
      {"sum", [](Arguments x, double) { return of_running_sum(x); }},
      {"mean",
       [](Arguments x, double y) {
         return step(y, of_running_sum(x.first(x.size() - 1)) * (1 / x.back().real())).loss;
       }},
      {"erf", [](Arguments, double) { return beside_one(0.5, 0); }},
      {"sigmoid", [](Arguments, double y) { return beside_one(0.25, y); }},
      {"softplus", [](Arguments, double y) { return beside_one(1, y); }},
      {"elu", [](Arguments x, double y) { return beside_one(x[0].negative() ? x[1].real() : 0, y); }},
      {"celu", [](Arguments x, double y) { return beside_one(x[0].negative() ? x[1].real() : 0, y); }},
      {"selu",
       [](Arguments x, double y) { return beside_one(x[0].negative() ? x[1].real() * x[2].real() : 0, y); }},
      {"hard_sigmoid", [](Arguments, double y) { return beside_one(1, y); }},
      {"hard_swish", gated_by_one},
      {"gelu", gated_by_one},
      {"gelu_tanh", gated_by_one},
      {"mish", gated_by_one},
      {"swish", gated_by_one},
      {"swiglu", of_gated_product},
      // As exp(b log a).
      {"pow", [](Arguments,
                 double y) { return Loss{.textbook = 2 * std::abs(std::log(std::abs(y))) * rounding(y)}; }},
  };
  const auto found = losses.find(name);
  return found == losses.end() ? nullptr : found->second;
}

}  // namespace tensorop::reference
