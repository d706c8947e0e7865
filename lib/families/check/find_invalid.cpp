#include <cmath>

#include "families/check/problem.hpp"
#include "families/reduce/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"

namespace tensorop {
namespace {

constexpr std::int64_t elements_an_item = 32;

// The bits that are not valid, from the first to the last, once those outside the mask are cleared. The range
// may wrap, so that one unsigned comparison serves every kind and needs no 64-bit arithmetic.
struct InvalidBits {
  Bits mask;
  Bits first;
  Bits last;
};

InvalidBits invalid_bits(DType type, const ValidValues& valid) {
  const Bits all = ~Bits{0} >> (64 - 8 * size_of(type));
  if (valid.kind == ValidValues::Kind::finite) return {all >> 1, float_bits(type, INFINITY), all >> 1};
  if (valid.kind == ValidValues::Kind::below)
    return {all >> 1, float_bits(type, static_cast<double>(valid.most)), all >> 1};
  if (valid.kind == ValidValues::Kind::not_negative)
    return {all, float_bits(type, -0.0) + 1, float_bits(type, -INFINITY)};
  const auto highest = static_cast<std::int64_t>(highest_of(type));
  const std::int64_t least = std::max(valid.least, lowest_of(type));
  const std::int64_t most = std::min(valid.most, highest);
  if (least > most) return {all, 0, all};
  if (least == lowest_of(type) && most == highest) return {0, 1, 1};
  return {all, (static_cast<Bits>(most) + 1) & all, (static_cast<Bits>(least) - 1) & all};
}

}  // namespace

bool ValidValues::includes(DType type, Bits bits) const {
  if (spared && to_signed(type, bits) == spared) return true;
  if (kind == Kind::within) return to_signed(type, bits) >= least && to_signed(type, bits) <= most;
  const double value = to_double(type, bits);
  if (kind == Kind::below)
    return std::abs(value) < to_double(type, float_bits(type, static_cast<double>(most)));
  return kind == Kind::finite ? std::isfinite(value) : !(value < 0);
}

std::vector<Choice> choices(const FindInvalidProblem& /*problem*/, const Features& features) {
  return {Choice("find_invalid", groups_of(256, features))};
}

void emit(const FindInvalidProblem& problem, const Choice& choice, Destination& to) {
  const int size = size_of(problem.dtype);
  const InvalidBits invalid = invalid_bits(problem.dtype, problem.valid);
  const std::int64_t items = divide_up(problem.elements, elements_an_item * problem.valid.columns);
  require_indexable(problem.elements * divide_up(size, 4) + items * problem.valid.columns);

  LaunchBuilder launch(choice.kernel, choice.launch());
  launch.define("INPUT_BYTES", size);
  launch.argument("elements", problem.elements);
  launch.argument("items", items);
  launch.argument("column", problem.valid.column);
  launch.argument("columns", problem.valid.columns);
  // With the element in the high bits of a pair of words, a difference wraps as it does in the type.
  const auto pass = [&](const std::string& name, Bits bits) {
    launch.element_argument(name, bits << (64 - 8 * size));
  };
  pass("mask", invalid.mask);
  pass("first", invalid.first);
  pass("span", invalid.last - invalid.first);
  const std::optional<std::int64_t> spared = problem.valid.spared;
  launch.argument("spares", spared && to_signed(problem.dtype, *spared) == *spared ? 1 : 0);
  pass("spared", spared.value_or(0));
  const ValueId positions = to.plan.add_temporary({items * size_of(DType::i32)});
  launch.writes("positions", positions, "int");
  launch.reads("words", to.reads[0]);
  to.plan.launches.push_back(launch.for_items(items));
  emit_part(ReduceProblem{DType::i32, {Reducer::Kind::min}, 1, items}, positions, to.writes[0], to);
}

}  // namespace tensorop
