#include "tensor/scalar.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "tensor/splitmix.hpp"

namespace tensorop {

TEST_CASE("16-bit floats have their defined values") {
  CHECK(to_double(DType::f16, 0x3c00) == 1.0);
  CHECK(to_double(DType::f16, 0xfbff) == -65504.0);
  CHECK(to_double(DType::f16, 0x0001) == 0x1p-24);
  CHECK(to_double(DType::f16, 0x7c00) == INFINITY);
  CHECK(to_double(DType::bf16, 0xc049) == -3.140625);
  CHECK(std::isnan(to_double(DType::f16, float_bits(DType::f16, NAN))));
  CHECK(float_bits(DType::f16, 65520.0) == 0x7c00);
  CHECK(float_bits(DType::f16, 65519.99) == 0x7bff);
  CHECK(float_bits(DType::bf16, -1e300) == 0xff80);
  CHECK(float_bits(DType::bf16, -1e-300) == 0x8000);
}

TEST_CASE("rounding to 16 bits goes to the nearest, and to even at every tie") {
  for (const DType type : {DType::f16, DType::bf16}) {
    int wrong = 0;
    for (Bits bits = 0; std::isfinite(to_double(type, bits + 1)); ++bits) {
      const double tie = (to_double(type, bits) + to_double(type, bits + 1)) / 2;
      const bool right = float_bits(type, to_double(type, bits)) == bits &&
                         float_bits(type, std::nextafter(tie, 0)) == bits &&
                         float_bits(type, tie) == bits + bits % 2 &&
                         float_bits(type, std::nextafter(tie, INFINITY)) == bits + 1;
      wrong += right ? 0 : 1;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("integer types know their range") {
  CHECK(to_signed(DType::i8, 0x80) == -128);
  CHECK(lowest_of(DType::i16) == -32768);
  CHECK(highest_of(DType::i16) == 32767);
  CHECK(highest_of(DType::u64) == UINT64_MAX);
}

TEST_CASE("the upper half of a product takes every carry") {
  CHECK(high_product(UINT64_MAX, UINT64_MAX) == UINT64_MAX - 1);
  CHECK(high_product(0xffffffff, 0x100000001) == 0);
  CHECK(high_product(0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9) == 0x7641f3080ff92329);
}

}  // namespace tensorop
