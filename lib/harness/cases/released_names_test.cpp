#include "harness/cases/released_names.hpp"

#include <doctest/doctest.h>

namespace tensorop {
namespace {

TEST_CASE("a tuning of 0.1.0 gets today's names") {
  CHECK(with_current_names("product_tiles group=64 own_rows=4 parts=2; product_mma own_rows=32") ==
        "gemm_tiled group=64 thread_m=4 split_k=2; gemm_mma warp_m=32");
  CHECK(with_current_names("product_vectors; normalize_lines team=8") ==
        "gemv; normalize_lines row_threads=8");
  CHECK(with_current_names("window_patch fixed=0 rows=2") == "window_patch fixed=0 rows=2");
}

}  // namespace
}  // namespace tensorop
