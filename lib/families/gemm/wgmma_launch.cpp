#include <algorithm>

#include "families/gemm/block_product.hpp"
#include "families/gemm/tiles.hpp"
#include "families/gemm/wgmma.hpp"
#include "families/gemm/wgmma_instruction.hpp"
#include "plan/arithmetic.hpp"
#include "tensor/scalar.hpp"

namespace tensorop {
namespace {

void define_warpgroups(const GemmWgmma& tiling, const WgmmaShape& shape, LaunchBuilder& launch) {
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

void define_stores(const Contraction& gemm, const WgmmaShape& shape, LaunchBuilder& launch) {
  const auto varies = [](const Side& side) {
    return std::ranges::any_of(side, [](const LayoutAxis& axis) { return axis.stride != 0; });
  };
  launch.define("BFLOAT", gemm.dtype() == DType::f16 ? 0 : 1);
  launch.define("TMA_STORES", shape.tma_stores ? 1 : 0);
  launch.define_flag("LINKS_LATE", gemm.epilogue.linked_operands.has_value());
  launch.define("SUBTILES", shape.subtiles);
  const std::optional<Table>& c = gemm.epilogue.addend;
  launch.define("C_VARIES", !c ? 0 : !varies(c->layout.columns) ? 1 : varies(c->layout.rows) ? 3 : 2);
}

void describe_matrices(const Contraction& gemm, LaunchBuilder& launch) {
  const Layout no_c{.batch_strides = Shape(gemm.batch.size()), .rows = Side(1), .columns = Side(1)};
  const std::array layouts{gemm.factors[0].layout, gemm.factors[1].layout, gemm.output,
                           gemm.epilogue.addend ? gemm.epilogue.addend->layout : no_c};
  describe_layouts(layouts, launch);
  Shape batch_strides;
  Shape map_strides;
  Shape map_extents;
  const Shape plane_strides{plane_stride(gemm.factors[0]), plane_stride(gemm.factors[1]), 0, 0};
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
  launch.define_list("STORED_BYTES", Shape{stored_bytes(gemm.factors[0]), stored_bytes(gemm.factors[1])});
  launch.arguments("plane_stride", plane_strides);
  launch.define("RANK", std::ssize(gemm.batch));
  launch.divisors("batch", gemm.batch);
  launch.arguments("batch_stride", batch_strides);
  launch.divisors("map_stride", map_strides);
  launch.arguments("map_extent", map_extents);
}

// Groups are persistent. But where storing a large output is nearly all the work, some multiprocessors are
// served sooner than others, and several waves of groups let the device even that out.
std::int64_t groups_for(const Contraction& gemm, const GemmWgmma& tiling, std::int64_t work,
                        const Features& features) {
  constexpr std::int64_t group_bytes = 256 << 10;
  constexpr std::int64_t fewest_waves = 6;
  const std::int64_t wave = std::int64_t{features.compute_units} * tiling.residents;
  const std::int64_t waves =
      work * tiling.tile_m * tiling.tile_n * size_of(gemm.result()) / (group_bytes * wave);
  return std::min(work, gemm.k() <= 128 && waves >= fewest_waves ? waves * wave : wave);
}

void add_wgmma_launch(const Contraction& gemm, const GemmWgmma& tiling, std::array<ValueId, 2> operands,
                      Destination& to) {
  const WgmmaShape shape(gemm, tiling);
  const std::int64_t work = shape.tiles * shape.splits;
  const std::int64_t groups = groups_for(gemm, tiling, work, to.features);
  const std::int64_t n_tiles = divide_up(gemm.n(), tiling.tile_n);
  const std::int64_t m_tiles = divide_up(gemm.m(), tiling.tile_m);
  require_indexable(product(gemm.batch) * gemm.m() * gemm.n());

  const Format& of_a = gemm.factors[0].format;
  const Format& of_b = gemm.factors[1].format;
  LaunchBuilder launch(tiling);
  launch.relies_on(tiling.tma != 0 ? FastPath::gemm_tma : FastPath::gemm_wgmma);
  launch.define("TILE_M", tiling.tile_m);
  launch.define("TILE_N", tiling.tile_n);
  launch.define("TILE_K", tiling.tile_k);
  launch.define("INPUT_BYTES", size_of(gemm.dtype()));
  launch.define("SWIZZLE_M", swizzle_rows);
  launch.define("SHORT_SUM", gemm.dtype() == DType::f32 && gemm.k() < 32 ? 1 : 0);
  launch.define("SPLIT_K", shape.splits > 1 ? 1 : 0);
  define_wgmma("WGMMA",
               {.n = tiling.tile_n / shape.parts,
                .bfloat = gemm.dtype() != DType::f16,
                .a_k_major = shape.loaders[0].k_major,
                .b_k_major = shape.loaders[1].k_major,
                .bytes = of_a.pairs_of ? std::optional(std::array{*of_a.pairs_of, of_b.pairs_of.value()})
                                       : std::nullopt},
               launch);
  if (multiplies_float8(gemm)) launch.define("PARTS", shape.parts);
  if (multiplies_integers(gemm)) launch.define("INTEGER_SUMS", 1);
  launch.define_flag("SCALES", of_a.scale.has_value());
  define_warpgroups(tiling, shape, launch);
  define_epilogue(gemm, launch);
  define_stores(gemm, shape, launch);
  describe_matrices(gemm, launch);
  launch.argument("groups", groups);
  launch.argument("work", work);
  launch.divisor("split_k", shape.splits);
  launch.argument("split_tiles", shape.split_tiles);
  launch.argument("k_tiles", shape.k_tiles);
  launch.divisor("matrix_tiles", m_tiles * n_tiles);
  launch.divisor("swizzle_tiles", swizzle_rows * n_tiles);
  launch.argument("m_tiles", m_tiles);

  // The output stands in for a buffer that the kernel does not write.
  const ValueId maps =
      tiling.tma != 0 ? to.plan.add_temporary({groups * 3 * tensor_map_bytes}) : to.writes[0];
  ValueId partials = to.writes[0];
  ValueId counters = to.writes[0];
  if (shape.splits > 1) {
    const std::int64_t bytes = 4 * shape.tiles * tiling.tile_m / 16;
    partials = to.plan.add_temporary({4 * work * tiling.tile_m * tiling.tile_n});
    counters = to.plan.add_temporary({bytes, std::vector<std::byte>(bytes), true});
  }
  launch.writes_linkable(to.writes[0], size_of(gemm.result()), shape.output_lanes,
                         gemm.epilogue.linked_operands.has_value());
  launch.reads("a", operands[0]);
  launch.reads("b", operands[1]);
  launch.reads("c", gemm.epilogue.addend ? gemm.epilogue.addend->layout.slot : operands[0]);
  if (of_a.scale) {
    launch.reads("a_scale", of_a.scale->layout.slot);
    launch.reads("b_scale", of_b.scale.value().layout.slot);
  }
  if (of_b.blocks) read_inputs(launch, describe_blocks(gemm, launch), to);
  launch.writes("maps", maps);
  launch.writes("partials", partials);
  launch.writes("counters", counters);
  if (std::ranges::any_of(gemm.factors, &Factor::constant)) launch.prefetches(operands[0]);
  to.plan.launches.push_back(launch.for_groups(groups));
}

}  // namespace

void GemmWgmma::emit(const Contraction& gemm, Destination& to) const {
  // The phases of a transposed convolution share their input's copy.
  std::vector<Layout> packed;
  std::vector<ValueId> copies;
  for (const Contraction& view : strided_views(gemm, {Packing{pack_a}, Packing{pack_b}})) {
    // Constants get a launch of their own, which a repeated run can do without.
    for (const bool constant : {true, false}) {
      for (const Factor& factor : view.factors) {
        if (factor.source && factor.constant == constant && std::ranges::count(packed, *factor.source) == 0)
          packed.push_back(*factor.source);
      }
      if (packed.size() > copies.size())
        std::ranges::copy(emit_pack(std::span(packed).subspan(copies.size()), view.dtype(), to),
                          std::back_inserter(copies));
    }
    std::array<ValueId, 2> operands;
    for (const int i : {0, 1}) {
      const std::optional<Layout>& source = view.factors[i].source;
      operands[i] =
          source ? copies[std::ranges::find(packed, *source) - packed.begin()] : view.factors[i].layout.slot;
    }
    add_wgmma_launch(view, *this, operands, to);
  }
}

}  // namespace tensorop
