#include "backend/kernel_source.hpp"

#include <doctest/doctest.h>

namespace tensorop {
namespace {

TEST_CASE("a log that counts the lines of the whole text gets each file's own") {
  const std::string text = "#define A 1\n#line 1 \"my pool.cl\"\na\nb\n#line 40 \"other.cl\"\nc\n";
  CHECK(with_source_lines("<kernel>:4:21: error: b\n  b\n<kernel>:6:1: note\n<kernel>:1:9: note\n", text) ==
        "my pool.cl:2:21: error: b\n  b\nother.cl:40:1: note\n<definitions>:1:9: note\n");
  const std::string beyond = "<kernel>:0:1: error\n<kernel>:7:1: error\nother.cl:3: error\n";
  CHECK(with_source_lines(beyond, text) == beyond);
}

TEST_CASE("every kernel file ends with its release") {
  for (const std::string_view path : embedded_kernel_paths())
    CHECK_MESSAGE(embedded_kernel_file(path).value().ends_with(release_mark), path);
}

}  // namespace
}  // namespace tensorop
