#pragma once

#include <cstdint>
#include <vector>

#include "plan/problem.hpp"

namespace tensorop {

/// The values that an input may hold.
struct ValidValues {
  enum class Kind {
    within,        ///< For i32 and i64: from `least` to `most`.
    not_negative,  ///< For floats; -0 and NaN are not.
    finite,
  };

  Kind kind = Kind::within;
  std::int64_t least = 0;
  std::int64_t most = 0;

  [[nodiscard]] bool includes(DType type, Bits bits) const;
};

/// Writes one i32: the position of the first element that is not valid, or else `elements`.
/// Reads: input. Writes: output.
struct FindInvalidProblem {
  DType dtype = DType::i32;
  std::int64_t elements = 1;
  ValidValues valid;
};

std::vector<Choice> choices(const FindInvalidProblem& problem, const Limits& limits);
void emit(const FindInvalidProblem& problem, const Choice& choice, Destination& to);

}  // namespace tensorop
