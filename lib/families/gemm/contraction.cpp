#include "families/gemm/contraction.hpp"

#include <utility>

#include "plan/arithmetic.hpp"

namespace tensorop {

std::int64_t packed_pitch(const Layout& source) {
  return round_up(length_of(source.columns), 8);
}

std::int64_t Contraction::plane_stride(int operand) const {
  const std::optional<Layout>& source = sources[operand];
  return source && dtype == DType::f32 ? length_of(source->rows) * packed_pitch(*source) : 0;
}

void Contraction::pack(int operand, std::size_t outer_axes) {
  Layout& view = operands[operand];
  const auto inner = view.columns.begin() + static_cast<std::ptrdiff_t>(outer_axes);
  const Side outer(view.columns.begin(), inner);
  Layout source{view.slot, view.start, {}, {}, {inner, view.columns.end()}};
  for (std::size_t axis = 0; axis < batch.size(); ++axis) {
    if (view.batch_strides[axis] != 0) source.rows.push_back({batch[axis], view.batch_strides[axis]});
  }
  source.rows.insert(source.rows.end(), view.rows.begin(), view.rows.end());
  source.rows.insert(source.rows.end(), outer.begin(), outer.end());

  const std::int64_t k = length_of(outer) * packed_pitch(source);
  view = {view.slot, 0, view.batch_strides, {{length_of(view.rows), k}}, {{k, 1}}};
  std::int64_t stride = length_of(view.rows) * k;
  for (std::size_t axis = batch.size(); axis-- > 0;) {
    if (view.batch_strides[axis] != 0) view.batch_strides[axis] = std::exchange(stride, stride * batch[axis]);
  }
  sources[operand] = source;
}

void Contraction::merge_axes() {
  for (Layout& operand : operands) operand = operand.merged();
  for (std::optional<Layout>& source : sources) {
    if (source) source = source->merged();
  }
  output = output.merged();
  if (c) c = c->merged();
}

Contractions contractions_of(const Gemm& gemm) {
  Contraction plain{.dtype = gemm.dtype,
                    .result = gemm.result,
                    .batch = gemm.batch,
                    .alpha = gemm.alpha,
                    .beta = gemm.beta};
  std::array<std::vector<Packing>, 2> ways;
  for (const int i : {0, 1}) {
    const Operand& operand = gemm.operands[i];
    const Layout& view = plain.operands[i] = {ValueId::input(operand.slot.index),
                                              0,
                                              operand.batch_strides,
                                              {{i == 0 ? gemm.m : gemm.n, operand.mn_stride}},
                                              {{gemm.k, operand.k_stride}}};
    ways[i] = {Packing::none};
    const int size = size_of(gemm.dtype);
    if (std::max(view.lanes(view.rows, size), view.lanes(view.columns, size)) < 8)
      ways[i].push_back(Packing::matrix);
  }
  const auto view_of = [&](const Placement& placement) {
    return Layout{ValueId::input(2),
                  0,
                  placement.batch_strides,
                  {{gemm.m, placement.row_stride}},
                  {{gemm.n, placement.column_stride}}};
  };
  plain.output = view_of(gemm.output);
  if (gemm.c) plain.c = view_of(gemm.c_placement);

  Contractions all{.with = [plain](const Packings& packings) {
    Contraction packed = plain;
    for (const int i : {0, 1}) {
      if (packings[i] != Packing::none) packed.pack(i);
    }
    packed.merge_axes();
    return std::vector{packed};
  }};
  for (const Packing a : ways[0]) {
    for (const Packing b : ways[1]) all.packings.push_back({a, b});
  }
  return all;
}

}  // namespace tensorop
