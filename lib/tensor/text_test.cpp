#include "tensor/text.hpp"

#include <doctest/doctest.h>

namespace tensorop {

TEST_CASE("strtod is held to the numbers that from_chars reads") {
  for (const char* text : {"1.5", "-.5e-3", "5e-324", "inf", "-Infinity", "7."}) {
    REQUIRE(parse_with_strtod(text));
    CHECK(parse_with_strtod(text) == parse_number<double>(text));
  }
  for (const char* text : {"", " 1", "1 ", "+1", "0x10", "1e999", "1e-999", "1e", "1,5"})
    CHECK(!parse_with_strtod(text));
}

}  // namespace tensorop
