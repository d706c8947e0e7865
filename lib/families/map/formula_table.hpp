#pragma once

#include <string_view>

namespace tensorop {

/// An element-wise function of the inputs a, b and c and the constants p and q, as statements that OpenCL C
/// and GLSL both accept. The last one is the result. It may call what the preludes and arithmetic.* define.
struct Formula {
  /// What the letters stand for, and which further functions are compiled in.
  enum class Kind {
    bits,          ///< Elements as stored. The result is stored as it is.
    values,        ///< Real, or a signed or unsigned integer. The result is rounded or wrapped.
    exponentials,  ///< Values, with the functions of exponentials.* and logarithms.*.
    trigonometry,  ///< Values, with those of trigonometry.*.
  };

  std::string_view name;
  /// By the first input's type. An empty one means the one before it.
  std::string_view floats;
  std::string_view signed_integers;
  std::string_view unsigned_integers;
  /// For any number of inputs: combines a and b into the next a, before the above is applied.
  std::string_view fold;
  Kind kind = Kind::values;
};

/// Throws `unsupported` where there is none.
Formula find_formula(std::string_view name);

}  // namespace tensorop
