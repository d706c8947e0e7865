#include "families/reduce/pair_reducers.hpp"

#include <fmt/core.h>

#include "plan/arithmetic.hpp"

namespace tensorop {

std::map<std::string, std::string> pair_reducer(const Reducer& reducer, DType type, std::int64_t terms) {
  using Kind = Reducer::Kind;
  const bool has_sign = is_signed_integer(type);
  std::map<std::string, std::string> code{
      {"WORD_PAIRS", "1"}, {"NEUTRAL", "PAIR(0u)"}, {"IDENTITY", "lift(NEUTRAL, NOWHERE)"}};
  const auto with = [&](const char* accumulator, const std::string& lift, const std::string& combine,
                        const std::string& finish) {
    code.insert({{"Acc", accumulator},
                 {"LIFT(bits, position)", lift},
                 {"COMBINE(a, b)", combine},
                 {"FINISH(acc, count)", finish}});
    return code;
  };

  // With these bits flipped, the wanted element is the greatest unsigned one.
  const bool least = reducer.kind == Kind::min || reducer.kind == Kind::arg_min;
  const std::string flip = fmt::format("({}{})", least ? "~" : "", has_sign ? "PAIR_SIGN" : "PAIR(0u)");
  if (reducer.kind <= Kind::arg_min) code["NEUTRAL"] = flip;
  switch (reducer.kind) {
    case Kind::max:
    case Kind::min:
      return with("uvec2", "bits ^ " + flip, "pair_less(a, b) ? b : a", "acc ^ " + flip);
    case Kind::arg_max:
    case Kind::arg_min:
      code["RESULT_IS_POSITION"] = "1";
      [[fallthrough]];
    case Kind::max_with_index:
      code["IDENTITY"] = "uvec4(0, 0, NOWHERE, 0)";
      code["POSITION(acc)"] = reducer.last ? "(NOWHERE - 1 - int((acc).z))" : "int((acc).z)";
      return with("uvec4",
                  fmt::format("uvec4(bits ^ {}, {}position, 0)", flip, reducer.last ? "NOWHERE - 1 - " : ""),
                  "pair_less(b.xy, a.xy) || (a.xy == b.xy && a.z < b.z) ? a : b", "acc.xy ^ " + flip);
    case Kind::product:
      code["NEUTRAL"] = "PAIR(1u)";
      return with("uvec2", "bits", "pair_mul(a, b)", "acc");
    case Kind::truncated_mean:
      return with(
          "uvec4", has_sign ? "uvec4(bits, ivec2(int(bits.y) >> 31))" : "uvec4(bits, 0u, 0u)",
          "quad_add(a, b)",
          fmt::format("quad_quotient(acc, {}, {})",
                      terms > max_index ? fmt::format("uvec2({}u, {}u)", terms & UINT32_MAX, terms >> 32)
                                        : "PAIR(count)",
                      has_sign));
    case Kind::lp_norm:
      return with("uvec2", has_sign ? "pair_magnitude(bits)" : "bits", "pair_add(a, b)", "acc");
    case Kind::sum_of_squares:
      return with("uvec2", "pair_mul(bits, bits)", "pair_add(a, b)", "acc");
    case Kind::l2_norm:
      return with("uvec2", "pair_mul(bits, bits)", "pair_add(a, b)", "pair_root(acc)");
    default:
      return with("uvec2", "bits", "pair_add(a, b)", "acc");
  }
}

}  // namespace tensorop
