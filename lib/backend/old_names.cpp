#include "backend/old_names.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>
#include <vector>

namespace tensorop {
namespace {

struct Rename {
  std::string_view old;
  std::string_view current;
};

// Without their extensions. A kernel has the name of its file.
constexpr std::array renamed_files{
    Rename{"product_tiles", "gemm_tiled"},
    Rename{"product_mma", "gemm_mma"},
    Rename{"product_vectors", "gemv"},
    Rename{"product_factors", "gemm_operands"},
    Rename{"product_output", "gemm_epilogue"},
    Rename{"matrix_units", "tensor_cores"},
    Rename{"team", "row_lanes"},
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

// No file has these old names today, so they are replaced in any file.
constexpr std::array common_identifiers{
    Rename{"TEAM", "ROW_THREADS"},
    Rename{"TEAM_HALF", "ROW_THREADS_HALF"},
    Rename{"TEAM_STRIDE", "ROW_LANE_STRIDE"},
    Rename{"team_total", "reduce_row_lanes"},
};

// Other families still use some of these, so they are replaced only in files that have a GEMM file's old
// name.
constexpr std::array gemm_identifiers{
    Rename{"product_tiles", "gemm_tiled"},
    Rename{"product_mma", "gemm_mma"},
    Rename{"product_vectors", "gemv"},
    Rename{"TILE_ROWS", "TILE_M"},
    Rename{"TILE_COLUMNS", "TILE_N"},
    Rename{"TILE_DEPTH", "TILE_K"},
    Rename{"BAND_ROWS", "SWIZZLE_M"},
    Rename{"ALONG", "K_MAJOR"},
    Rename{"PATCHES", "IM2COL"},
    Rename{"ADDEND", "HAS_C"},
    Rename{"ADDEND_PARAMETER", "C_PARAMETER"},
    Rename{"ADDEND_ARGUMENT", "C_ARGUMENT"},
    Rename{"addend", "c"},
    Rename{"CARRY", "ACCUMULATE"},
    Rename{"LINES", "TILE_MN"},
    Rename{"SLICE_CHUNKS", "K_TILE_CHUNKS"},
    Rename{"SLICE_WIDTH", "K_TILE_WIDTH"},
    Rename{"slice_row", "k_tile_row"},
    Rename{"slice_column", "k_tile_column"},
    Rename{"own_tile", "group_tile"},
    Rename{"has_line", "in_operand"},
    Rename{"first_depth", "k_begin"},
    Rename{"end_depth", "k_end"},
    Rename{"part", "split"},
    Rename{"arg_rows", "arg_m"},
    Rename{"over_rows", "over_m"},
    Rename{"arg_columns", "arg_n"},
    Rename{"arg_depth", "arg_k"},
    Rename{"arg_parts", "arg_split_k"},
    Rename{"arg_part_length", "arg_split_length"},
    Rename{"arg_first_part", "arg_first_split"},
    Rename{"arg_addend_stride", "arg_c_stride"},
    Rename{"arg_addend_row_stride", "arg_c_row_stride"},
    Rename{"arg_addend_column_stride", "arg_c_column_stride"},
    Rename{"arg_band_tiles", "arg_swizzle_tiles"},
    Rename{"over_band_tiles", "over_swizzle_tiles"},
    Rename{"arg_row_tiles", "arg_m_tiles"},
    Rename{"arg_line_stride", "arg_mn_stride"},
    Rename{"arg_depth_stride", "arg_k_stride"},
    Rename{"result_of", "apply_epilogue"},
    Rename{"end_batch", "commit_group"},
    Rename{"await_batch", "wait_group"},
    Rename{"start_copy", "copy_async"},
    Rename{"multiply_add", "mma_sync"},
    Rename{"load_matrices", "ldmatrix"},
};
constexpr std::array thread_tile_identifiers{Rename{"OWN_ROWS", "THREAD_M"},
                                             Rename{"OWN_COLUMNS", "THREAD_N"}};
constexpr std::array warp_tile_identifiers{Rename{"OWN_ROWS", "WARP_M"}, Rename{"OWN_COLUMNS", "WARP_N"}};

// A copy of one of these files that lacks the switch is from before its operands were buffers of their own.
struct AddedSwitch {
  std::string_view file;
  std::string_view name;
};
constexpr std::array operand_switches{AddedSwitch{"window_filters", "WEIGHTS_BY_TAP"},
                                      AddedSwitch{"normalize_values", "BIAS_BUFFER"},
                                      AddedSwitch{"normalize_apply", "GIVEN_BYTES"}};

// A copy of this file gets the includes that it lacks, since the host's formulas call into them.
constexpr std::array added_includes{AddedSwitch{"statistics", "levels"},
                                    AddedSwitch{"statistics", "two_words"}};

std::string_view stem_of(std::string_view file) {
  return file.substr(0, file.find('.'));
}

std::string renamed_file(std::string_view file, std::string_view Rename::*from,
                         std::string_view Rename::*to) {
  const std::string_view stem = stem_of(file);
  const auto* found = std::ranges::find(renamed_files, stem, from);
  return std::string(found == renamed_files.end() ? stem : found->*to).append(file.substr(stem.size()));
}

std::vector<Rename> gemm_renames_in(std::string_view stem) {
  if (!stem.starts_with("product_") && stem != "matrix_units") return {};
  std::vector<Rename> renames(gemm_identifiers.begin(), gemm_identifiers.end());
  const auto& tile = stem == "product_mma" ? warp_tile_identifiers : thread_tile_identifiers;
  renames.insert(renames.end(), tile.begin(), tile.end());
  return renames;
}

// The length of the comment, string, word or other character that the text begins with.
std::size_t token_length(std::string_view text) {
  const auto through = [&](std::string_view end, std::size_t from) {
    const std::size_t at = text.find(end, from);
    return at == std::string_view::npos ? text.size() : at + end.size();
  };
  if (text.starts_with("//")) return through("\n", 2);
  if (text.starts_with("/*")) return through("*/", 2);
  if (text.starts_with('"')) return std::min(through("\"", 1), through("\n", 1));
  const auto in_word = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return std::max<std::size_t>(std::ranges::find_if_not(text, in_word) - text.begin(), 1);
}

}  // namespace

std::string current_kernel_name(std::string_view kernel) {
  return current_file_name(kernel);
}

std::string old_kernel_name(std::string_view current_kernel) {
  return old_file_name(current_kernel);
}

std::string current_file_name(std::string_view file) {
  return renamed_file(file, &Rename::old, &Rename::current);
}

std::string old_file_name(std::string_view current_file) {
  return renamed_file(current_file, &Rename::current, &Rename::old);
}

std::string current_setting_name(std::string_view current_kernel, std::string_view setting) {
  for (const RenamedSetting& entry : renamed_settings) {
    if (entry.kernel == current_kernel && entry.setting.old == setting)
      return std::string(entry.setting.current);
  }
  return std::string(setting);
}

std::string with_current_identifiers(std::string_view text, std::string_view found_as) {
  const std::vector<Rename> gemm = gemm_renames_in(stem_of(found_as));
  std::vector<Rename> renames = gemm;
  renames.insert(renames.end(), common_identifiers.begin(), common_identifiers.end());
  std::string result;
  while (!text.empty()) {
    const std::string_view token = text.substr(0, token_length(text));
    text.remove_prefix(token.size());
    const auto found = std::ranges::find(renames, token, &Rename::old);
    result += found == renames.end() ? token : found->current;
    // The user may have given one of today's names to something else.
    if (std::ranges::count(gemm, token, &Rename::current) > 0) result += "_own";
  }
  const std::string_view extension = found_as.substr(stem_of(found_as).size());
  for (const AddedSwitch& added : added_includes) {
    const std::string line = "#include \"" + std::string(added.name).append(extension) + '"';
    if (added.file == stem_of(found_as) && result.find(line) == std::string::npos) result += '\n' + line;
  }
  return result;
}

bool needs_packed_operands(std::string_view text, std::string_view current_file) {
  return std::ranges::any_of(operand_switches, [&](const AddedSwitch& added) {
    return added.file == stem_of(current_file) && text.find(added.name) == std::string_view::npos;
  });
}

}  // namespace tensorop
