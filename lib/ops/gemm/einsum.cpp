// einsum as views, sums and one batched GEMM for each operand after the first.

#include "reference/einsum.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "families/gemm/problem.hpp"
#include "families/map/formulas.hpp"
#include "ops/common.hpp"
#include "ops/composer.hpp"
#include "ops/gemm/einsum_equation.hpp"
#include "ops/gemm/integer_matrices.hpp"
#include "ops/operators.hpp"

namespace tensorop {
namespace {

using reference::Labels;

bool has_label(const Labels& labels, int label) {
  return std::ranges::count(labels, label) > 0;
}

Labels joined_labels(std::initializer_list<Labels> parts) {
  Labels all;
  for (const Labels& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

template <typename Wanted>
Labels labels_where(Labels labels, const Wanted& wanted) {
  std::erase_if(labels, std::not_fn(wanted));
  return labels;
}

// A value whose axes have different labels, and none the extent 1.
struct EinsumTerm {
  Lowered value;
  Labels labels;
};

class EinsumLowering {
 public:
  EinsumLowering(const reference::Einsum& form, Operation& operation)
      : form_(form), operation_(operation), composer_(operation) {}

  void lower() {
    const DType type = operation_.outputs[0].dtype;
    std::vector<EinsumTerm> terms;
    for (const auto& step : form_.steps) terms.push_back(diagonal(step.operand));
    // Only the result may be rounded to a 16-bit type.
    bool sums_first = false;
    std::vector<Labels> needed;
    for (const EinsumTerm& term : terms) {
      needed.push_back(labels_where(term.labels, [&](int label) {
        return has_label(form_.output, label) || std::ranges::count_if(terms, [&](const EinsumTerm& other) {
                                                   return has_label(other.labels, label);
                                                 }) > 1;
      }));
      sums_first = sums_first || needed.back() != term.labels;
    }
    const bool widens = is_float(type) && terms.size() + (sums_first ? 1 : 0) > 2;
    for (std::size_t i = 0; i < terms.size(); ++i) {
      if (widens) terms[i].value = composer_.cast(terms[i].value, computed_type(type));
      terms[i] = summed(terms[i], needed[i]);
    }
    EinsumTerm held = terms[0];
    for (std::size_t i = 1; i < terms.size(); ++i) held = contracted(held, terms[i], form_.steps[i].kept);
    composer_.give(0, composer_.cast(arranged(held, form_.output), type));
    composer_.finish();
  }

 private:
  [[nodiscard]] std::int64_t size_of_all(const Labels& labels) const {
    return product(form_.shape_of(labels));
  }

  EinsumTerm diagonal(int operand) {
    const Lowered input = composer_.input(operand);
    const Labels& given = form_.operands[operand];
    const Shape dense = dense_strides(input.info.shape);
    Labels labels;
    Shape strides;
    for (std::size_t axis = 0; axis < given.size(); ++axis) {
      if (input.info.shape[axis] == 1) continue;
      if (!has_label(labels, given[axis])) labels.push_back(given[axis]);
      strides.resize(labels.size());
      strides[std::ranges::find(labels, given[axis]) - labels.begin()] += dense[axis];
    }
    return {composer_.strided(input, form_.shape_of(labels), strides), labels};
  }

  EinsumTerm summed(const EinsumTerm& term, const Labels& kept) {
    Shape axes;
    for (std::size_t axis = 0; axis < term.labels.size(); ++axis) {
      if (!has_label(kept, term.labels[axis])) axes.push_back(static_cast<std::int64_t>(axis));
    }
    if (axes.empty()) return term;
    operation_.flops += term.value.info.elements();
    return {composer_.call("reduce_sum", {term.value},
                           fmt::format(R"({{"axes": [{}], "keepdims": 0}})", fmt::join(axes, ","))),
            labels_where(term.labels, std::bind_front(has_label, kept))};
  }

  Lowered arranged(const EinsumTerm& term, const Labels& order) {
    Shape perm;
    for (const int label : order) {
      if (has_label(term.labels, label))
        perm.push_back(std::ranges::find(term.labels, label) - term.labels.begin());
    }
    return composer_.transposed(term.value, perm);
  }

  // As [batch, first, second], unless it lies as the transpose of that, which a GEMM also takes.
  std::pair<Lowered, bool> as_matrices(const EinsumTerm& term, const Labels& batch, Labels first,
                                       Labels second) {
    const bool transposed = is_float(term.value.info.dtype) &&
                            term.labels != joined_labels({batch, first, second}) &&
                            term.labels == joined_labels({batch, second, first});
    if (transposed) std::swap(first, second);
    return {arranged(term, joined_labels({batch, first, second}))
                .reshaped({size_of_all(batch), size_of_all(first), size_of_all(second)}),
            transposed};
  }

  EinsumTerm contracted(const EinsumTerm& a, const EinsumTerm& b, const Labels& kept) {
    const Labels shared = labels_where(a.labels, std::bind_front(has_label, b.labels));
    const Labels batch = labels_where(shared, std::bind_front(has_label, kept));
    const Labels depth = labels_where(shared, [&](int label) { return !has_label(kept, label); });
    const auto is_own = [&](int label) { return !has_label(shared, label); };
    const Labels rows = labels_where(a.labels, is_own);
    const Labels columns = labels_where(b.labels, is_own);
    const Labels labels = joined_labels({batch, rows, columns});
    const TensorInfo result{a.value.info.dtype, form_.shape_of(labels)};
    check_shape(result, "a value on the way");
    const std::int64_t k = size_of_all(depth);
    operation_.flops += std::min(saturating_product(result.elements(), 2 * k), INT64_MAX / 128);
    const auto [left, transpose_a] = as_matrices(a, batch, rows, depth);
    const auto [right, transpose_b] = as_matrices(b, batch, depth, columns);
    if (is_float(result.dtype) && k > 1) {
      const MatMulProblem gemm{result.dtype,     result.dtype, left.info.shape,
                               right.info.shape, transpose_a,  transpose_b};
      return summed({composer_.solve(gemm, {left, right}, result), labels}, kept);
    }
    const Lowered sums =
        k > 1 ? multiply_integers(composer_, left, right)
              : composer_.call("mul", {left.reshaped({size_of_all(batch), size_of_all(rows), 1}),
                                       right.reshaped({size_of_all(batch), 1, size_of_all(columns)})});
    return summed({sums.reshaped(result.shape), labels}, kept);
  }

  const reference::Einsum& form_;
  Operation& operation_;
  Composer composer_;
};

void define_einsum(Params& params, Operation& operation) {
  require_one_type(operation.inputs);
  const reference::Einsum form = parse_einsum(params.text("equation"), operation.inputs);
  set_output(operation, 0, {operation.inputs[0].dtype, form.shape_of(form.output)});
  count_bytes(operation, input_bytes(operation));
  std::int64_t terms = 1;
  for (const auto& [label, extent] : form.extents)
    terms = saturating_product(terms, has_label(form.output, label) ? 1 : extent);
  operation.sum_length =
      operation.inputs.size() == 1 && terms == 1 ? 0 : std::clamp<std::int64_t>(terms, 1, max_span);
  if (terms == 0 || operation.outputs[0].elements() == 0) {
    operation.lower = [fill = constant_copy(operation.outputs[0], 0)] {
      return Lowering{{step_on(fill, 1, 1)}};
    };
  } else {
    EinsumLowering(form, operation).lower();
  }
  if (operation.inputs.size() <= 2) {
    operation.reference = [form](std::span<const Tensor> inputs, int, Range range) {
      return reference::einsum(form, inputs, range);
    };
    return;
  }
  operation.whole_reference = [form, output = operation.outputs[0]](std::span<const Tensor> inputs) {
    const reference::Answer all = reference::einsum(form, inputs, {0, output.elements()});
    return std::vector{reference::Answer(all.values.reshaped(output.shape), all.bounds)};
  };
}

}  // namespace

std::vector<OperatorSchema> einsum_operators() {
  return {
      {.name = "einsum",
       .group = "Transformers",
       .summary = "Sums of products in Einstein's notation, as numpy.einsum; integers wrap",
       .inputs = {{"inputs", "One for each term, all of one type", false, true}},
       .outputs = {{"output", "With an axis for each letter after '->', or else for each that occurs once"}},
       .params = {{"equation", ParamKind::text, "",
                   "Such as bij,bjk->bik; '...' stands for axes that broadcast", true}},
       .types = numeric_types(),
       .example = {{"rand:{T}:2x3x4", "rand:{T}:2x5x4"}, {"equation=bik,bjk->bij"}},
       .define = define_einsum}};
}

}  // namespace tensorop
