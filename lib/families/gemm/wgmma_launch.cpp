#include <algorithm>

#include "families/gemm/wgmma.hpp"
#include "families/gemm/wgmma_instruction.hpp"
#include "plan/arithmetic.hpp"
#include "tensor/scalar.hpp"

namespace tensorop {
namespace {

constexpr std::int64_t tile_swizzle_rows = 8;

void define_warpgroups(const WgmmaTiling& tiling, const WgmmaShape& shape, LaunchBuilder& launch) {
  const auto& [a, b] = shape.loaders;
  launch.define("PRODUCERS", tiling.producers);
  launch.define("RESIDENTS", tiling.residents);
  launch.define("STAGES", std::min(tiling.stages, shape.most_stages));
  launch.define_list("LOADER", Shape{static_cast<int>(a.kind), static_cast<int>(b.kind)});
  launch.define_list("K_MAJOR", Shape{a.k_major ? 1 : 0, b.k_major ? 1 : 0});
  launch.define_list("REUSED", Shape{a.reused ? 1 : 0, b.reused ? 1 : 0});
  launch.define_list("LANES", Shape{a.lanes, b.lanes});
  if (shape.producer_registers == shape.consumer_registers) return;
  launch.define("PRODUCER_REGISTERS", shape.producer_registers);
  launch.define("CONSUMER_REGISTERS", shape.consumer_registers);
}

void define_epilogue(const Contraction& gemm, const WgmmaShape& shape, LaunchBuilder& launch) {
  const auto varies = [](const Side& side) {
    return std::ranges::any_of(side, [](const LayoutAxis& axis) { return axis.stride != 0; });
  };
  launch.define("BFLOAT", gemm.dtype == DType::f16 ? 0 : 1);
  launch.define("OUTPUT_BYTES", size_of(gemm.result));
  launch.define("OUTPUT_LANES", shape.output_lanes);
  launch.define("TMA_STORES", shape.tma_stores ? 1 : 0);
  launch.define("SUBTILES", shape.subtiles);
  launch.define("C_VARIES", !gemm.c ? 0 : !varies(gemm.c->columns) ? 1 : varies(gemm.c->rows) ? 3 : 2);
  launch.bits_argument("alpha", static_cast<std::uint32_t>(float_bits(DType::f32, gemm.alpha)));
  launch.bits_argument("beta", static_cast<std::uint32_t>(float_bits(DType::f32, gemm.beta)));
}

void describe_matrices(const Contraction& gemm, LaunchBuilder& launch) {
  const Layout no_c{.batch_strides = Shape(gemm.batch.size()), .rows = Side(1), .columns = Side(1)};
  const std::array layouts{gemm.operands[0], gemm.operands[1], gemm.output, gemm.c.value_or(no_c)};
  describe_layouts(layouts, launch);
  Shape batch_strides;
  Shape map_strides;
  Shape map_extents;
  const Shape plane_strides{gemm.plane_stride(0), gemm.plane_stride(1), 0, 0};
  for (const Layout& layout : layouts) {
    std::int64_t common = plane_strides[map_strides.size()];
    std::int64_t last = 2 * common;
    for (std::size_t axis = 0; axis < gemm.batch.size(); ++axis) {
      batch_strides.push_back(layout.batch_strides[axis]);
      common = std::gcd(common, batch_strides.back());
      last += (gemm.batch[axis] - 1) * batch_strides.back();
    }
    // TMA wants a stride of whole chunks even for an axis of one.
    map_strides.push_back(common == 0 ? 16 : common);
    map_extents.push_back(last / map_strides.back() + 1);
  }
  launch.define_list("STORED_BYTES", Shape{gemm.stored_bytes(0), gemm.stored_bytes(1)});
  launch.arguments("plane_stride", plane_strides);
  launch.define("RANK", std::ssize(gemm.batch));
  launch.divisors("batch", gemm.batch);
  launch.arguments("batch_stride", batch_strides);
  launch.divisors("map_stride", map_strides);
  launch.arguments("map_extent", map_extents);
}

// Groups are persistent. But where storing a large output is nearly all the work, some multiprocessors are
// served sooner than others, and several waves of groups let the device even that out.
std::int64_t groups_for(const Contraction& gemm, const WgmmaTiling& tiling, std::int64_t work,
                        const Limits& limits) {
  constexpr std::int64_t group_bytes = 256 << 10;
  constexpr std::int64_t fewest_waves = 6;
  const std::int64_t wave = std::int64_t{limits.compute_units} * tiling.residents;
  const std::int64_t waves = work * tiling.m * tiling.n * size_of(gemm.result) / (group_bytes * wave);
  return std::min(work, gemm.k() <= 128 && waves >= fewest_waves ? waves * wave : wave);
}

void add_wgmma_launch(const Contraction& gemm, const Choice& choice, std::array<ValueId, 2> operands,
                      Destination& to) {
  const WgmmaTiling tiling{choice["tile_m"],    choice["tile_n"],  choice["tile_k"],   choice["producers"],
                           choice["residents"], choice["split_k"], choice["tma"] != 0, choice["stages"]};
  const WgmmaShape shape(gemm, tiling);
  const std::int64_t work = shape.tiles * shape.splits;
  const std::int64_t groups = groups_for(gemm, tiling, work, to.limits);
  const std::int64_t n_tiles = divide_up(gemm.n(), tiling.n);
  const std::int64_t m_tiles = divide_up(gemm.m(), tiling.m);
  require_indexable(product(gemm.batch) * gemm.m() * gemm.n());

  LaunchBuilder launch(choice.kernel, choice);
  launch.relies_on(tiling.tma ? FastPath::gemm_tma : FastPath::gemm_wgmma);
  launch.define("TILE_M", tiling.m);
  launch.define("TILE_N", tiling.n);
  launch.define("TILE_K", tiling.k);
  launch.define("INPUT_BYTES", size_of(gemm.dtype));
  launch.define("SWIZZLE_M", tile_swizzle_rows);
  launch.define("SHORT_SUM", gemm.dtype == DType::f32 && gemm.k() < 32 ? 1 : 0);
  launch.define("SPLIT_K", shape.splits > 1 ? 1 : 0);
  define_wgmma("WGMMA",
               {.n = tiling.n,
                .bfloat = gemm.dtype != DType::f16,
                .a_k_major = shape.loaders[0].k_major,
                .b_k_major = shape.loaders[1].k_major},
               launch);
  define_warpgroups(tiling, shape, launch);
  define_epilogue(gemm, shape, launch);
  describe_matrices(gemm, launch);
  launch.argument("groups", groups);
  launch.argument("work", work);
  launch.divisor("split_k", shape.splits);
  launch.argument("split_tiles", shape.split_tiles);
  launch.argument("k_tiles", shape.k_tiles);
  launch.divisor("matrix_tiles", m_tiles * n_tiles);
  launch.divisor("swizzle_tiles", tile_swizzle_rows * n_tiles);
  launch.argument("m_tiles", m_tiles);

  // An operand stands in for a buffer that the kernel does not use.
  const ValueId maps = tiling.tma ? to.plan.add_temporary({groups * 3 * tensor_map_bytes}) : operands[0];
  ValueId partials = operands[0];
  ValueId counters = operands[0];
  if (shape.splits > 1) {
    const std::int64_t bytes = 4 * shape.tiles * tiling.m / 16;
    partials = to.plan.add_temporary({4 * work * tiling.m * tiling.n});
    counters = to.plan.add_temporary({bytes, std::vector<std::byte>(bytes), true});
  }
  launch.writes("output", to.writes[0]);
  launch.reads("a", operands[0]);
  launch.reads("b", operands[1]);
  launch.reads("c", gemm.c ? to.reads[2] : operands[0]);
  launch.writes("maps", maps);
  launch.writes("partials", partials);
  launch.writes("counters", counters);
  to.plan.launches.push_back(launch.for_groups(groups));
}

}  // namespace

void emit_wgmma(const Contractions& problem, const Choice& choice, Destination& to) {
  // The phases of a transposed convolution share their input's copy.
  std::vector<Layout> packed;
  std::vector<ValueId> copies;
  for (const Contraction& gemm : problem.with({Packing{choice["pack_a"]}, Packing{choice["pack_b"]}})) {
    for (const std::optional<Layout>& source : gemm.sources) {
      if (source && std::ranges::count(packed, *source) == 0) packed.push_back(*source);
    }
    if (packed.size() > copies.size())
      std::ranges::copy(emit_pack(std::span(packed).subspan(copies.size()), gemm.dtype, to),
                        std::back_inserter(copies));
    std::array<ValueId, 2> operands;
    for (const int i : {0, 1}) {
      const std::optional<Layout>& source = gemm.sources[i];
      operands[i] = source ? copies[std::ranges::find(packed, *source) - packed.begin()]
                           : to.reads[gemm.operands[i].slot.index];
    }
    add_wgmma_launch(gemm, choice, operands, to);
  }
}

}  // namespace tensorop
