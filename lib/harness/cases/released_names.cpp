#include "harness/cases/released_names.hpp"

#include <algorithm>
#include <array>
#include <sstream>

namespace tensorop {
namespace {

struct Rename {
  std::string_view old;
  std::string_view current;
};

constexpr std::array renamed_kernels{
    Rename{"product_tiles", "gemm_tiled"},
    Rename{"product_mma", "gemm_mma"},
    Rename{"product_vectors", "gemv"},
};

struct RenamedSetting {
  std::string_view kernel;
  Rename setting;
};

constexpr std::array renamed_settings{
    RenamedSetting{"gemm_tiled", {"rows", "tile_m"}},
    RenamedSetting{"gemm_tiled", {"columns", "tile_n"}},
    RenamedSetting{"gemm_tiled", {"depth", "tile_k"}},
    RenamedSetting{"gemm_tiled", {"own_rows", "thread_m"}},
    RenamedSetting{"gemm_tiled", {"own_columns", "thread_n"}},
    RenamedSetting{"gemm_tiled", {"parts", "split_k"}},
    RenamedSetting{"gemm_mma", {"rows", "tile_m"}},
    RenamedSetting{"gemm_mma", {"columns", "tile_n"}},
    RenamedSetting{"gemm_mma", {"depth", "tile_k"}},
    RenamedSetting{"gemm_mma", {"own_rows", "warp_m"}},
    RenamedSetting{"gemm_mma", {"own_columns", "warp_n"}},
    RenamedSetting{"gemm_mma", {"parts", "split_k"}},
    RenamedSetting{"gemv", {"team", "row_threads"}},
    RenamedSetting{"normalize_rows", {"team", "row_threads"}},
    RenamedSetting{"normalize_lines", {"team", "row_threads"}},
};

}  // namespace

std::string with_current_names(const std::string& tuning) {
  std::istringstream words(tuning);
  std::string result;
  std::string kernel;
  for (std::string word; words >> word;) {
    const std::size_t end = std::min(word.find_first_of("=;"), word.size());
    std::string name = word.substr(0, end);
    if (word.find('=') == std::string::npos) {
      const auto* found = std::ranges::find(renamed_kernels, name, &Rename::old);
      if (found != renamed_kernels.end()) name = found->current;
      kernel = name;
    } else {
      const auto* found = std::ranges::find_if(renamed_settings, [&](const RenamedSetting& entry) {
        return entry.kernel == kernel && entry.setting.old == name;
      });
      if (found != renamed_settings.end()) name = found->setting.current;
    }
    result += (result.empty() ? "" : " ") + name + word.substr(end);
  }
  return result;
}

}  // namespace tensorop
