#include "backend/old_names.hpp"

#include <doctest/doctest.h>

#include <filesystem>

#include "backend/kernel_source.hpp"

namespace tensorop {
namespace {

TEST_CASE("the kernels and settings of 0.1.0 have today's names") {
  CHECK(current_kernel_name("product_tiles") == "gemm_tiled");
  CHECK(current_kernel_name("product_mma") == "gemm_mma");
  CHECK(current_kernel_name("product_vectors") == "gemv");
  CHECK(current_kernel_name("gemv") == "gemv");
  CHECK(old_kernel_name("gemv") == "product_vectors");
  CHECK(current_file_name("team.glsl") == "row_lanes.glsl");
  CHECK(current_setting_name("gemm_tiled", "own_rows") == "thread_m");
  CHECK(current_setting_name("gemm_mma", "own_rows") == "warp_m");
  CHECK(current_setting_name("gemm_mma", "parts") == "split_k");
  CHECK(current_setting_name("normalize_lines", "team") == "row_threads");
  CHECK(current_setting_name("window_patch", "rows") == "rows");
}

TEST_CASE("identifiers are translated as whole words of code, in the files that had them") {
  CHECK(with_current_identifiers("TEAM * MY_TEAM + ALONG", "normalize_lines.cl") ==
        "ROW_THREADS * MY_TEAM + ALONG");
  CHECK(with_current_identifiers("ALONG // ALONG\nOWN_ROWS", "product_mma.cl") == "K_MAJOR // ALONG\nWARP_M");
  CHECK(with_current_identifiers(R"(end_batch("cp.async.commit_group"))", "matrix_units.cl") ==
        R"(commit_group("cp.async.commit_group"))");
  CHECK(with_current_identifiers("split = part", "product_tiles.comp") == "split_own = split");
}

TEST_CASE("a copy of one of today's kernel files is taken as it is") {
  for (const std::string_view path : embedded_kernel_paths()) {
    const std::string name = std::filesystem::path(path).filename();
    const std::string_view text = embedded_kernel_file(path).value();
    CHECK_MESSAGE(current_file_name(name) == name, name);
    CHECK_MESSAGE(with_current_identifiers(text, name) == text, name);
    CHECK_MESSAGE(!needs_packed_operands(text, name), name);
  }
}

}  // namespace
}  // namespace tensorop
