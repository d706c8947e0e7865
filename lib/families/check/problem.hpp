#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "plan/problem.hpp"

namespace tensorop {

/// The values that an input may hold.
struct ValidValues {
  enum class Kind {
    within,        ///< For signed integers: from `least` to `most`.
    not_negative,  ///< For floats; -0 and NaN are not.
    finite,
    below,  ///< For floats: less than `most` in magnitude, once that is rounded to the type.
  };

  Kind kind = Kind::within;
  std::int64_t least = 0;
  std::int64_t most = 0;
  /// It holds for this column of a tensor with that many.
  std::int64_t column = 0;
  std::int64_t columns = 1;
  std::optional<std::int64_t> spared;  ///< One more integer that is valid.

  [[nodiscard]] bool includes(DType type, Bits bits) const;
  bool operator==(const ValidValues&) const = default;
};

/// Writes one i32: the position of the first element that is not valid, or else `elements`.
/// Reads: input. Writes: output.
struct FindInvalidProblem {
  DType dtype = DType::i32;
  std::int64_t elements = 1;
  ValidValues valid;
};

std::vector<Choice> choices(const FindInvalidProblem& problem, const Features& features);
void emit(const FindInvalidProblem& problem, const Choice& choice, Destination& to);

}  // namespace tensorop
