#include "tensor/text.hpp"

#include <doctest/doctest.h>

namespace tensorop {

TEST_CASE("what is invisible or reorders text is spelt out, and other characters stay whole") {
  CHECK(without_controls("\u00e9\u200f\U000e0041\u4e2d\n\xe2\x80") ==
        "\u00e9\\u200f\\udb40\\udc41\u4e2d\n\xe2\x80");
  CHECK(printable("a\n\u4e2d\u4e2d", 6) == "a\\x0a\u4e2d...");
}

}  // namespace tensorop
