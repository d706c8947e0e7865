// A convolution's windows become axes of its layouts. A transposed one goes by the sub-pixel phases of
// phases.hpp.

#include "families/gemm/views.hpp"

#include <algorithm>
#include <utility>

#include "families/gemm/phases.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// One spatial axis of one GEMM.
struct GemmWindow {
  std::int64_t places = 1;
  WindowBounds input;
  WindowBounds output;  // Its taps are the phases.
  std::int64_t first_weight = 0;
  std::int64_t weight_step = 1;
};

std::vector<GemmWindow> windows_of(const WindowAxis& axis, bool transposed) {
  if (!transposed)
    return {{axis.output,
             {axis.kernel, axis.dilation, axis.stride, axis.pad_before, axis.input},
             {.limit = axis.output}}};
  std::vector<GemmWindow> windows;
  for (const auto& [phases, taps, last_weight] : phase_groups(axis)) {
    const Range places = phase_places(axis, phases);
    if (places.count <= 0) continue;
    windows.push_back({places.count,
                       {taps, axis.dilation, 1, (taps - 1) * axis.dilation - places.first, axis.input},
                       {phases.count, 1, axis.stride,
                        axis.pad_before - phases.first - axis.stride * places.first, axis.output},
                       last_weight,
                       -axis.stride});
  }
  return windows;
}

// Windows over a tensor's spatial axes, as the axes of their corners and of their taps.
struct SlidingAxes {
  Side corners;
  Side taps;
  std::int64_t start = 0;

  SlidingAxes(std::span<const GemmWindow> windows, WindowBounds GemmWindow::*which,
              std::int64_t pixel_stride) {
    int bit = 0;
    for (std::size_t axis = windows.size(); axis-- > 0;) {
      const WindowBounds& bounds = windows[axis].*which;
      LayoutAxis corner{windows[axis].places, bounds.step * pixel_stride};
      LayoutAxis tap{bounds.taps, bounds.dilation * pixel_stride};
      if (bounds.crossed_by(corner.extent)) {
        corner = {corner.extent, corner.stride, LayoutAxis::Role::corner, bit, bounds};
        tap = {tap.extent, tap.stride, LayoutAxis::Role::tap, bit};
        bit += static_cast<int>(bounds.taps);
      }
      corners.insert(corners.begin(), corner);
      taps.insert(taps.begin(), tap);
      start -= bounds.pad * pixel_stride;
      pixel_stride *= bounds.limit;
    }
  }
};

Side joined(Side outer, const Side& inner) {
  outer.insert(outer.end(), inner.begin(), inner.end());
  return outer;
}

// Has a factor packed. Its first `outer_axes` of K become the copy's rows too, and the rest are padded.
void pack(Factor& factor, const Shape& batch, std::size_t outer_axes = 0) {
  Layout& view = factor.layout;
  const auto inner = view.columns.begin() + static_cast<std::ptrdiff_t>(outer_axes);
  const Side outer(view.columns.begin(), inner);
  Layout source{view.slot, view.start, {}, {}, {inner, view.columns.end()}};
  for (std::size_t axis = 0; axis < batch.size(); ++axis) {
    if (view.batch_strides[axis] != 0) source.rows.push_back({batch[axis], view.batch_strides[axis]});
  }
  source.rows = joined(joined(source.rows, view.rows), outer);

  const std::int64_t k = length_of(outer) * packed_pitch(source);
  view = {view.slot, 0, view.batch_strides, {{length_of(view.rows), k}}, {{k, 1}}};
  std::int64_t stride = length_of(view.rows) * k;
  for (std::size_t axis = batch.size(); axis-- > 0;) {
    if (view.batch_strides[axis] != 0) view.batch_strides[axis] = std::exchange(stride, stride * batch[axis]);
  }
  factor.source = source;
}

Contraction with_merged_axes(Contraction gemm) {
  for (Factor& factor : gemm.factors) {
    factor.layout = factor.layout.merged();
    if (factor.source) factor.source = factor.source->merged();
  }
  gemm.output = gemm.output.merged();
  for (Layout* table : gemm.tables()) *table = table->merged();
  return gemm;
}

// Whether the images can be read in whole chunks of channels as they stand.
bool has_aligned_channels(const Factor& images) {
  return images.patches->channels_last && length_of(images.layout.columns) % 8 == 0;
}

// One GEMM of a convolution, with one window for each spatial axis.
class ConvViews {
 public:
  ConvViews(const Contraction& conv, std::span<const GemmWindow> windows, Packing of_weights,
            Packing of_images)
      : gemm_(conv),
        patches_(*conv.factors[1].patches),
        windows_(windows),
        taps_first_(of_images == Packing::channels_last || has_aligned_channels(conv.factors[1])) {
    view_images(of_images);
    view_weights(of_weights);
    view_output();
  }

  [[nodiscard]] Contraction gemm() const {
    return with_merged_axes(patches_.channels_last ? gemm_.transposed() : gemm_);
  }

 private:
  [[nodiscard]] Side k_side(const Side& channels, const Side& taps) const {
    return taps_first_ ? joined(taps, channels) : joined(channels, taps);
  }

  // The output channels and the phases, in the order of the output.
  [[nodiscard]] Side m_side(const Side& channels, const Side& phases) const {
    return patches_.channels_last ? joined(phases, channels) : joined(channels, phases);
  }

  void view_images(Packing packing) {
    Factor& images = gemm_.factors[1];
    Layout& view = images.layout;
    if (packing == Packing::channels_last) {
      const std::int64_t groups = gemm_.batch[0];
      images.source = {view.slot, 0, {}, joined({{groups, view.batch_strides[0]}}, view.rows), view.columns};
      const std::int64_t channels = packed_pitch(*images.source);
      view.batch_strides = {groups > 1 ? length_of(view.rows) * channels : 0};
      view.rows[0].stride = view.rows[1].extent * channels;
      view.rows[1].stride = channels;
      view.columns = {{channels, 1}};
    }
    const SlidingAxes axes(windows_, &GemmWindow::input, view.rows[1].stride);
    view = {view.slot, axes.start, view.batch_strides, joined({view.rows[0]}, axes.corners),
            k_side(view.columns, axes.taps)};
    images.patches.reset();
    if (packing == Packing::matrix) pack(images, gemm_.batch);
  }

  void view_weights(Packing packing) {
    Layout& view = gemm_.factors[0].layout;
    Side phases;
    Side taps;
    std::int64_t stride = view.columns[1].stride;
    for (std::size_t axis = windows_.size(); axis-- > 0;) {
      phases.insert(phases.begin(), {windows_[axis].output.taps, stride});
      taps.insert(taps.begin(), {windows_[axis].input.taps, windows_[axis].weight_step * stride});
      view.start += windows_[axis].first_weight * stride;
      stride *= patches_.axes[axis].kernel;
    }
    view.rows = m_side(view.rows, phases);
    view.columns = k_side({view.columns[0]}, taps);
    if (packing != Packing::none) pack(gemm_.factors[0], gemm_.batch, taps_first_ ? taps.size() : 0);
  }

  void view_output() {
    Layout& view = gemm_.output;
    const SlidingAxes axes(windows_, &GemmWindow::output, view.columns[1].stride);
    view = {view.slot, axes.start, view.batch_strides, m_side(view.rows, axes.taps),
            joined({view.columns[0]}, axes.corners)};
    // A convolution's tables vary only from channel to channel.
    for (Layout* table : gemm_.tables()) {
      table->rows = m_side(table->rows, {{length_of(axes.taps), 0}});
      table->columns = {{length_of(view.columns), 0}};
    }
  }

  Contraction gemm_;
  Patches patches_;
  std::span<const GemmWindow> windows_;
  bool taps_first_;
};

// Whether every phase has a tap, and the layouts have bits enough. If so, that holds for any shard too.
bool fits_layouts(const Patches& patches) {
  std::int64_t taps = 0;
  std::int64_t phases = 0;
  for (const WindowAxis& axis : patches.axes) {
    if (!patches.transposed) {
      taps += windows_of(axis, false).front().input.crossed_by(axis.output) ? axis.kernel : 0;
      continue;
    }
    taps += divide_up(axis.kernel, axis.stride);
    phases += axis.stride;
  }
  return (!patches.transposed || has_phases(patches)) && std::max(taps, phases) <= max_checked_taps;
}

std::vector<Packings> conv_packings(const Factor& images) {
  const Patches& patches = *images.patches;
  const std::int64_t pixels = patches.total(&WindowAxis::input);
  if (images.depth() == 0 || pixels == 0 || !fits_layouts(patches)) return {};
  std::vector<Packings> all;
  const auto add = [&](Packing input, Packing weights) {
    all.push_back(patches.channels_last ? Packings{input, weights} : Packings{weights, input});
  };
  const std::int64_t taps = patches.total(&WindowAxis::kernel);
  // Packing also splits f32, once for all the tiles that read it.
  const bool is_split = images.format.dtype == DType::f32;
  const bool weights_suit = !is_split && !patches.transposed &&
                            (has_aligned_channels(images) ? taps == 1 : images.depth() % 8 == 0);
  add(Packing::none, Packing::none);
  if (!weights_suit) add(Packing::none, Packing::matrix);
  if (has_aligned_channels(images) && !is_split) return all;
  // The im2col matrix is stored only where that is no larger than the input.
  if (!patches.transposed && taps * patches.total(&WindowAxis::output) <= pixels) {
    add(Packing::matrix, weights_suit ? Packing::none : Packing::matrix);
  } else {
    add(Packing::channels_last, Packing::channels_last);
  }
  return all;
}

std::vector<Packing> matrix_packings(const Factor& factor) {
  const Layout& view = factor.layout;
  const int size = size_of(factor.format.dtype);
  if (factor.format.blocks || std::max(view.lanes(view.rows, size), view.lanes(view.columns, size)) >= 8)
    return {Packing::none};
  return {Packing::none, Packing::matrix};
}

}  // namespace

std::vector<Packings> packings_for(const Contraction& gemm) {
  if (gemm.images() != nullptr) return conv_packings(*gemm.images());
  std::vector<Packings> all;
  for (const Packing a : matrix_packings(gemm.factors[0])) {
    for (const Packing b : matrix_packings(gemm.factors[1])) all.push_back({a, b});
  }
  return all;
}

std::vector<Contraction> strided_views(const Contraction& gemm, const Packings& packings) {
  if (gemm.images() == nullptr) {
    Contraction packed = gemm;
    for (const int i : {0, 1}) {
      if (packings[i] != Packing::none) pack(packed.factors[i], gemm.batch);
    }
    return {with_merged_axes(packed)};
  }
  const Patches& patches = *gemm.images()->patches;
  std::vector<std::vector<GemmWindow>> lists;
  for (const WindowAxis& axis : patches.axes) lists.push_back(windows_of(axis, patches.transposed));
  // The packings are in the order of the views' factors, whose N is the output's innermost axis.
  const int images = patches.channels_last ? 0 : 1;
  std::vector<Contraction> views;
  for (const std::vector<GemmWindow>& windows : combinations(lists))
    views.push_back(ConvViews(gemm, windows, packings[1 - images], packings[images]).gemm());
  return views;
}

std::int64_t packed_pitch(const Layout& source) {
  return round_up(length_of(source.columns), 8);
}

std::int64_t plane_stride(const Factor& factor) {
  const std::optional<Layout>& source = factor.source;
  return source && factor.format.dtype == DType::f32 ? length_of(source->rows) * packed_pitch(*source) : 0;
}

int stored_bytes(const Factor& factor) {
  return factor.source ? 2 : size_of(factor.format.dtype);
}

}  // namespace tensorop
