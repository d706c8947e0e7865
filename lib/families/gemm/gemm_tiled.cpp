// Plans gemm_tiled and the kernels on matrix units that share a loader and an epilogue.

#include <algorithm>

#include "backend/device.hpp"
#include "families/gemm/kernels.hpp"
#include "families/gemm/split_k.hpp"
#include "families/gemm/tiles.hpp"
#include "families/map/formulas.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// The elements that each kernel reads at once.
constexpr int portable_lanes = 4;
constexpr int tensor_core_lanes = 8;
constexpr int f64_lanes = 2;

// Whether a convolution's images are a matrix each, as they stand.
bool is_pointwise(const Patches& patches, int lanes) {
  // Smaller images would leave much of their last tile empty.
  constexpr std::int64_t min_pixels = 512;
  const std::int64_t pixels = patches.total(&WindowAxis::input);
  return patches.are_pixels() && !patches.channels_last && pixels % lanes == 0 && pixels >= min_pixels;
}

// The loader reads only aligned chunks, so a convolution's weights and images are copied channels-last, with
// the channels padded to whole chunks.
Contraction with_chunks_of_channels(Contraction conv, int lanes) {
  if (conv.images() == nullptr) return conv;
  auto& [weights, images] = conv.factors;
  const auto groups_of = [&](const Factor& factor) {
    return LayoutAxis{conv.batch[0], factor.layout.batch_strides[0]};
  };
  const std::int64_t groups = conv.batch[0];
  const std::int64_t channels = round_up(length_of(images.layout.columns), lanes);

  const Side& columns = weights.layout.columns;
  const std::int64_t k = columns[1].extent * channels;
  weights.source = {
      weights.layout.slot, 0, {}, {groups_of(weights), weights.layout.rows[0], columns[1]}, {columns[0]}};
  weights.layout = {weights.layout.slot, 0, {conv.m() * k}, {{conv.m(), k}}, {{k, 1}}};
  if (is_pointwise(*images.patches, lanes)) {
    images.patches.reset();
    return conv.with_images_as_batch();
  }

  const Side& rows = images.layout.rows;
  const std::int64_t pitch = groups * channels;
  images.source = {images.layout.slot, 0, {}, {rows[0], rows[1], groups_of(images)}, images.layout.columns};
  images.layout = {images.layout.slot,
                   0,
                   {channels},
                   {{rows[0].extent, rows[1].extent * pitch}, {rows[1].extent, pitch}},
                   {{channels, 1}}};
  // N is to be the output's innermost axis.
  return images.patches->channels_last ? conv.transposed() : conv;
}

// Copying a matrix whose lines are not aligned costs less than reading it piecemeal for every tile.
Contraction with_aligned_factors(const Contraction& given, int lanes, Destination& to) {
  Contraction gemm = with_chunks_of_channels(given, lanes);
  for (Factor& factor : gemm.factors) {
    if (factor.source) factor.layout.slot = in_whole_chunks(*factor.source, gemm.dtype(), lanes, to);
    if (!factor.patches) align_lines(factor, gemm.batch, lanes, to);
  }
  return gemm;
}

std::string_view stored_chunk(const Contraction& gemm, int lanes) {
  const std::int64_t bytes = std::int64_t{lanes} * size_of(gemm.dtype());
  return bytes > vector_bytes ? "Real4" : chunk_type(bytes);
}

std::int64_t longest_portable_split(const Contraction& gemm, const Features& features) {
  // llvmpipe ends a shader's loops after 65,535 rounds in all.
  const std::int64_t most = features.gpu || features.serial_items ? 4096 : 512;
  if (gemm.dtype() != DType::f32) return most;
  if (gemm.has_long_sums()) return 128;
  // Equal terms can be off by a sixth of a rounding for each in a run, which must stay below half a term.
  return std::clamp<std::int64_t>(floor_power_of_two((3 << 24) / (gemm.k() + 1)), 256, most);
}

// With a short K, much of a tile's time goes into addresses.
int fixes_extents(const Contraction& gemm, const Features& features) {
  return features.gpu && gemm.k() <= 128 && gemm.outputs() >= (1 << 24) ? 1 : 0;
}

// The listed settings, and for the tuner the first with other splits, and with `fixed` reversed.
template <typename Kernel>
std::vector<Choice> tile_choices(const Contraction& gemm, std::vector<Kernel> listed, bool varies) {
  if (varies && !listed.empty()) {
    const Kernel first = listed.front();
    for (const int splits : {1, first.split_k / 2, 2 * first.split_k}) {
      if (splits > 0 && splits * first.tile_k <= gemm.k())
        listed.push_back(with(first, &Kernel::split_k, splits));
    }
    listed.push_back(with(first, &Kernel::fixed, 1 - first.fixed));
  }
  std::vector<Choice> result;
  for (const Kernel& kernel : listed) result.push_back(for_any_shape(kernel));
  return result;
}

// Completes a launch with what the loader and the epilogue expect.
template <typename Kernel>
void add_tiled_launches(const Contraction& gemm, const Kernel& kernel, int lanes, std::int64_t longest_split,
                        LaunchBuilder launch, Destination& to) {
  const SplitK split_k(gemm.k(), kernel.split_k, kernel.tile_k, longest_split);
  const Factor* images = gemm.images();
  const std::int64_t channels = images == nullptr ? 0 : length_of(images->layout.columns);
  const std::int64_t m_tiles = divide_up(gemm.m(), kernel.tile_m);
  const std::int64_t n_tiles = divide_up(gemm.n(), kernel.tile_n);
  const std::int64_t tiles = tile_count(gemm, kernel.tile_m, kernel.tile_n);
  Shape k_major;
  Shape im2col;
  Shape pitches;
  for (const Factor& operand : gemm.factors) {
    k_major.push_back(operand.k_major() ? 1 : 0);
    im2col.push_back(operand.patches ? 1 : 0);
    pitches.push_back((operand.k_major() ? operand.mn_stride() : operand.k_stride()) / lanes);
  }

  launch.define("TILE_M", kernel.tile_m);
  launch.define("TILE_N", kernel.tile_n);
  launch.define("TILE_K", kernel.tile_k);
  launch.define("STAGES", kernel.stages);
  launch.define("SWIZZLE_M", swizzle_rows);
  launch.define("LANES", lanes);
  launch.define_list("K_MAJOR", k_major);
  launch.define_list("IM2COL", im2col);
  launch.arguments("pitch", pitches);
  launch.divisor("tiles", tiles);
  launch.divisor("matrix_tiles", m_tiles * n_tiles);
  launch.divisor("swizzle_tiles", swizzle_rows * n_tiles);
  launch.argument("m_tiles", m_tiles);
  if (images != nullptr) {
    describe_patches(*images->patches, launch);
    launch.define("TRANSPOSED", images->patches->transposed ? 1 : 0);
    launch.divisor("tap_chunks", std::max<std::int64_t>(channels / lanes, 1));
  }
  const std::string_view stored = stored_chunk(gemm, lanes);
  add_gemm_launches(gemm, split_k, output_lanes(gemm, split_k, lanes),
                    {stored, gemm.factors[1].format.blocks ? "uint" : stored}, launch, tiles * split_k.splits,
                    to);
}

template <typename Kernel>
LaunchBuilder start_warp_tiles(const Kernel& kernel, FastPath path) {
  LaunchBuilder launch(kernel);
  launch.relies_on(path);
  launch.define("WARP_M", kernel.warp_m);
  launch.define("WARP_N", kernel.warp_n);
  return launch;
}

// The stages with a chunk more in each row, whichever way the factors lie; or the rows of sums that reuse
// them.
std::int64_t staged_chunks(const GemmMatrices& kernel, const CooperativeMatrices& shape) {
  const auto k_tile = [&](std::int64_t mn) {
    return mn * kernel.tile_k / tensor_core_lanes + std::max<std::int64_t>(mn, kernel.tile_k);
  };
  const std::int64_t subgroups = kernel.tile_m * kernel.tile_n / (kernel.warp_m * kernel.warp_n);
  return std::max(kernel.stages * (k_tile(kernel.tile_m) + k_tile(kernel.tile_n)),
                  subgroups * shape.m * (kernel.warp_n / 4 + 1));
}

}  // namespace

Fit GemmMatrices::fit(const Contraction& gemm, const Features& features) {
  if (features.matrices.m == 0 || gemm.dtype() != DType::f16) return Fit::none;
  // A software device only emulates them.
  return features.gpu ? Fit::good : Fit::fallback;
}

std::vector<Choice> GemmMatrices::choices(const Contraction& gemm, const Features& features) {
  const Contraction chunked = with_chunks_of_channels(gemm, tensor_core_lanes);
  const int most_sums = features.few_registers ? 64 : 128;
  std::vector<GemmMatrices> listed;
  for (const TileShape& tile : ranked_tiles(MainLoop::matrices, chunked, features)) {
    const auto kernel = settings_for<GemmMatrices>(
        tile, {features.subgroup_size * tile.sub_tiles(), fixes_extents(chunked, features)}, chunked,
        features);
    if (kernel.group <= features.max_group_size &&
        tile.sub_m * tile.sub_n <= most_sums * features.subgroup_size &&
        kernel.group * tensor_core_lanes >= std::max(tile.m, tile.n) &&
        vector_bytes * staged_chunks(kernel, features.matrices) <= features.local_memory_bytes)
      listed.push_back(kernel);
  }
  return tile_choices(chunked, listed, true);
}

void GemmMatrices::emit(const Contraction& gemm, Destination& to) const {
  const CooperativeMatrices& shape = to.features.matrices;
  const Contraction chunked = with_aligned_factors(gemm, tensor_core_lanes, to);
  LaunchBuilder launch = start_warp_tiles(*this, FastPath::gemm_matrices);
  define_matrices(launch, shape);
  launch.local_array("stages", "uint4", staged_chunks(*this, shape));
  add_tiled_launches(chunked, *this, tensor_core_lanes, longest_portable_split(chunked, to.features), launch,
                     to);
}

Fit GemmMma::fit(const Contraction& gemm, const Features& features) {
  return features.tensor_core_bytes > 0 && size_of(gemm.dtype()) == 2 ? Fit::good : Fit::none;
}

std::vector<Choice> GemmMma::choices(const Contraction& gemm, const Features& features) {
  const Contraction chunked = with_chunks_of_channels(gemm, portable_lanes);
  std::vector<GemmMma> listed;
  for (const TileShape& tile : ranked_tiles(MainLoop::mma, chunked, features)) {
    const int items = 32 * tile.sub_tiles();
    if (items > features.max_group_size || 2 * tile.local_elements() > features.tensor_core_bytes) continue;
    listed.push_back(
        settings_for<GemmMma>(tile, {items, fixes_extents(chunked, features)}, chunked, features));
  }
  return tile_choices(chunked, listed, true);
}

void GemmMma::emit(const Contraction& gemm, Destination& to) const {
  constexpr std::int64_t longest_split = 8192;
  const Contraction chunked = with_aligned_factors(gemm, tensor_core_lanes, to);
  LaunchBuilder launch = start_warp_tiles(*this, FastPath::gemm_mma);
  launch.define("BFLOAT", chunked.dtype() == DType::bf16 ? 1 : 0);
  launch.define("OVERLAPS",
                chunked.images() != nullptr && length_of(chunked.images()->layout.columns) < 32 ? 1 : 0);
  add_tiled_launches(chunked, *this, tensor_core_lanes, longest_split, launch, to);
}

Fit GemmF64Mma::fit(const Contraction& gemm, const Features& features) {
  const bool has_instructions = features.wgmma && features.tensor_core_bytes > 0;
  return has_instructions && gemm.dtype() == DType::f64 ? Fit::good : Fit::none;
}

std::vector<Choice> GemmF64Mma::choices(const Contraction& gemm, const Features& features) {
  const Contraction chunked = with_chunks_of_channels(gemm, f64_lanes);
  std::vector<GemmF64Mma> listed;
  for (const TileShape& tile : ranked_tiles(MainLoop::f64_mma, chunked, features)) {
    const int items = 32 * tile.sub_tiles();
    const int padding = 4 * tile.stages * (tile.m + tile.n);
    if (items <= features.max_group_size &&
        8 * (tile.local_elements() + padding) <= features.tensor_core_bytes)
      listed.push_back(settings_for<GemmF64Mma>(
          tile, {items, chunked.outputs() * chunked.k() >= std::int64_t{1} << 32 ? 1 : 0}, chunked,
          features));
  }
  return tile_choices(chunked, listed, true);
}

void GemmF64Mma::emit(const Contraction& gemm, Destination& to) const {
  const Contraction chunked = with_aligned_factors(gemm, f64_lanes, to);
  LaunchBuilder launch = start_warp_tiles(*this, FastPath::gemm_f64_mma);
  launch.define("BFLOAT", 0);
  add_tiled_launches(chunked, *this, f64_lanes, longest_portable_split(chunked, to.features), launch, to);
}

Fit GemmTiled::fit(const Contraction& /*gemm*/, const Features& /*features*/) {
  return Fit::good;
}

std::vector<Choice> GemmTiled::choices(const Contraction& gemm, const Features& features) {
  const Contraction chunked = with_chunks_of_channels(gemm, portable_lanes);
  const int size = size_of(computed_type(chunked.dtype()));
  std::vector<GemmTiled> listed;
  for (const MainLoop loop : {MainLoop::lean, MainLoop::portable}) {
    if (loop == MainLoop::lean && !(features.few_registers && features.shader_compiler)) continue;
    for (const TileShape& tile : ranked_tiles(loop, chunked, features)) {
      const int sums = tile.sub_m * tile.sub_n;
      const bool spills = features.few_registers ? sums > 16 : sums * size > (features.gpu ? 512 : 256);
      const int padding = tile.stages * tile.k * 8;
      if (spills || tile.sub_tiles() > features.max_group_size ||
          (tile.local_elements() + padding) * size > features.local_memory_bytes)
        continue;
      listed.push_back(settings_for<GemmTiled>(
          tile, {tile.sub_tiles(), chunked.k() <= 32 ? fixes_extents(chunked, features) : 0}, chunked,
          features));
    }
  }
  return tile_choices(chunked, listed, GemmMma::fit(chunked, features) == Fit::none);
}

void GemmTiled::emit(const Contraction& gemm, Destination& to) const {
  const Contraction chunked = with_aligned_factors(gemm, portable_lanes, to);
  LaunchBuilder launch(*this);
  launch.define("THREAD_M", thread_m);
  launch.define("THREAD_N", thread_n);
  launch.define("Stored", stored_chunk(chunked, portable_lanes));
  launch.define_type("factor", chunked.dtype());
  const std::int64_t edges = tile_m + tile_n;
  if (stages == 1) launch.local_array("k_tiles", "Real", tile_k * edges + 1);
  if (stages == 2) launch.local_array("stages", "Real4", tile_k * (edges / 4 + 2) * 2);
  add_tiled_launches(chunked, *this, portable_lanes, longest_portable_split(chunked, to.features), launch,
                     to);
}

}  // namespace tensorop
