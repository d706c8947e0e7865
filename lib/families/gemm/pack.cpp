#include "families/gemm/views.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {

std::vector<ValueId> emit_pack(std::span<const Layout> sources, DType type, Destination& to) {
  constexpr std::int64_t tile_chunks = 512;
  const int planes = type == DType::f32 ? 3 : 1;
  std::vector<ValueId> copies;
  LaunchBuilder launch("gemm_pack", groups_of(256, to.features));
  Shape along_rows;
  Shape row_chunks;
  Shape widths;
  Shape column_tiles;
  Shape groups;
  for (const Layout& source : sources) {
    const std::int64_t rows = length_of(source.rows);
    const std::int64_t chunks = packed_pitch(source) / 8;
    require_indexable(planes * rows * chunks * 8);
    copies.push_back(to.plan.add_temporary({planes * rows * chunks * 16}));
    launch.writes(fmt::format("copy{}", copies.size()), copies.back());
    launch.reads(fmt::format("source{}", copies.size()), source.slot);
    along_rows.push_back(
        std::abs(source.rows.back().stride) < 8 * std::abs(source.columns.back().stride) ? 1 : 0);
    row_chunks.push_back(chunks);
    widths.push_back(std::min(floor_power_of_two(2 * chunks - 1), 8));
    column_tiles.push_back(divide_up(chunks, widths.back()));
    groups.push_back(divide_up(rows, tile_chunks / widths.back()) * column_tiles.back());
  }
  describe_layouts(sources, launch);
  launch.define("JOBS", std::ssize(sources));
  launch.define("INPUT_BYTES", size_of(type));
  launch.define_list("TILE_WIDTH", widths);
  launch.define_list("ALONG_ROWS", along_rows);
  launch.arguments("row_chunks", row_chunks);
  launch.divisors("column_tiles", column_tiles);
  launch.argument("first_groups", groups.front());
  to.plan.launches.push_back(launch.for_groups(std::reduce(groups.begin(), groups.end())));
  return copies;
}

}  // namespace tensorop
