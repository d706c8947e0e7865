#include "ops/group/head_problem.hpp"

#include <algorithm>

#include "families/attention/problem.hpp"
#include "families/gemm/block_product.hpp"
#include "families/normalize/problem.hpp"
#include "families/quantized/problem.hpp"
#include "ops/common.hpp"

namespace tensorop {
namespace {

// Of [batch, heads, positions, size], which the view has in that order or with the heads last.
std::optional<HeadsView> heads_view(const StridedView& view, std::int64_t source_elements, Shape shape,
                                    bool heads_last) {
  constexpr std::int64_t aligned = 8;
  if (heads_last) std::swap(shape[1], shape[2]);
  std::optional<Shape> strides = view.strides_for(shape);
  if (!strides || strides->back() != 1 || view.offset % aligned != 0) return std::nullopt;
  for (const int axis : {0, 1, 2}) {
    if ((*strides)[axis] < 0 || (*strides)[axis] % aligned != 0) return std::nullopt;
    if (axis > 0 && shape[axis] == 1) (*strides)[axis] = aligned;
  }
  if (heads_last) std::swap((*strides)[1], (*strides)[2]);
  return HeadsView{source_elements, view.offset, {(*strides)[0], (*strides)[1], (*strides)[2]}};
}

std::optional<Problem> viewing(AttentionProblem problem, std::size_t read, const StridedView& view,
                               std::int64_t elements) {
  if (read > 2) return std::nullopt;
  const Shape shape{problem.batch, problem.kv_heads * (read == 0 ? problem.sharing : 1),
                    read == 0 ? problem.queries : problem.keys,
                    read == 2 ? problem.value_size : problem.head_size};
  problem.views.at(read) =
      heads_view(view, elements, shape, read == 0 ? problem.q_heads_last : problem.kv_heads_last);
  return problem.views.at(read) ? std::optional<Problem>(problem) : std::nullopt;
}

std::optional<Problem> viewing(RotaryProblem problem, std::size_t read, const StridedView& view,
                               std::int64_t elements) {
  if (read > 0 || !problem.heads_last) return std::nullopt;
  problem.view = heads_view(
      view, elements, {1, 1, problem.batch * problem.positions, problem.heads * problem.head_size}, true);
  return problem.view ? std::optional<Problem>(problem) : std::nullopt;
}

std::optional<Problem> viewing(MatMulProblem problem, std::size_t read, const StridedView& view,
                               std::int64_t elements) {
  if (read > 1 || view.elements() != elements) return std::nullopt;
  Shape& stored = read == 0 ? problem.a : problem.b;
  bool& transposed = read == 0 ? problem.transpose_a : problem.transpose_b;
  Shape perm = first_axes(stored.size());
  std::swap(stored.end()[-1], stored.end()[-2]);
  std::swap(perm.end()[-1], perm.end()[-2]);
  transposed = !transposed;
  return view == StridedView::transposed(stored, perm) ? std::optional<Problem>(problem) : std::nullopt;
}

std::optional<Problem> viewing(CopyProblem problem, std::size_t /*read*/, const StridedView& view,
                               std::int64_t elements) {
  Shape extents;
  Shape strides;
  for (const CopyAxis& axis : problem.axes) {
    extents.push_back(axis.source_extent);
    strides.push_back(axis.source_stride);
  }
  const std::optional<StridedView> read = view.then(StridedView::of(extents, strides, problem.source_offset));
  if (!read || problem.source_elements != view.elements()) return std::nullopt;
  if (StridedView::of(problem)) return read->copy_from(problem.element_bytes, elements);
  const std::optional<Shape> within = read->strides_for(extents);
  if (!within) return std::nullopt;
  for (std::size_t axis = 0; axis < extents.size(); ++axis)
    problem.axes[axis].source_stride = (*within)[axis];
  problem.source_offset = read->offset;
  problem.source_elements = elements;
  return problem;
}

}  // namespace

std::optional<Problem> reading_view(const Problem& problem, std::size_t read, const StridedView& view,
                                    std::int64_t source_elements) {
  if (const auto* attention = problem.as<AttentionProblem>())
    return viewing(*attention, read, view, source_elements);
  if (const auto* rotary = problem.as<RotaryProblem>()) return viewing(*rotary, read, view, source_elements);
  if (const auto* copy = problem.as<CopyProblem>()) return viewing(*copy, read, view, source_elements);
  if (const auto* product = problem.as<MatMulProblem>())
    return viewing(*product, read, view, source_elements);
  return std::nullopt;
}

Problem with_hints(const Problem& problem, const GemmHints& hints) {
  const auto hinted = [&](auto copy) {
    copy.hints = hints;
    return Problem(copy);
  };
  if (const auto* product = problem.as<MatMulProblem>()) return hinted(*product);
  if (const auto* conv = problem.as<ConvProblem>()) return hinted(*conv);
  if (const auto* product = problem.as<BlockProductProblem>()) return hinted(*product);
  return problem;
}

bool takes_formula(const Operation& operation) {
  if (!can_lead_group(operation)) return false;
  const Lowering lowering = operation.lower();
  if (lowering.steps.empty()) return false;
  const Problem& last = lowering.steps.back().problem;
  return last.as<MatMulProblem>() != nullptr || last.as<ConvProblem>() != nullptr ||
         last.as<BlockProductProblem>() != nullptr || last.as<QuantizedProblem>() != nullptr ||
         last.as<NormalizeProblem>() != nullptr || last.as<ReduceProblem>() != nullptr ||
         last.as<WindowProblem>() != nullptr;
}

bool reads_in_place(const Operation& operation, int input, const StridedView& view,
                    std::int64_t source_elements) {
  if (!can_lead_group(operation)) return false;
  const Lowering lowering = operation.lower();
  if (lowering.steps.size() != 1) return false;
  const Step& step = lowering.steps.front();
  return input < std::ssize(step.reads) && step.reads[input] == ValueId::input(input) &&
         reading_view(step.problem, input, view, source_elements).has_value();
}

}  // namespace tensorop
