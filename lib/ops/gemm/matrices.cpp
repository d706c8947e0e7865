#include <algorithm>

#include "families/gemm/problem.hpp"
#include "ops/common.hpp"
#include "ops/gemm/gemm_work.hpp"
#include "ops/gemm/integer_matrices.hpp"
#include "ops/index_kernels.hpp"
#include "ops/operators.hpp"
#include "reference/integers.hpp"
#include "reference/products.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

// Sets all but the output's shape, and returns that for matrices.
Shape check_factors(reference::MatrixProduct& form, const Operation& operation) {
  require_one_type(operation.inputs);
  const std::int64_t a_depth = form.a.end()[form.transpose_a ? -2 : -1];
  const std::int64_t b_depth = form.b.end()[form.transpose_b ? -1 : -2];
  if (a_depth != b_depth) {
    throw bad_input("a is {} and b is {}: a{} has {} columns and b{} has {} rows; wanted as many of each",
                    describe(operation.inputs[0]), describe(operation.inputs[1]),
                    form.transpose_a ? ", transposed," : "", a_depth, form.transpose_b ? ", transposed," : "",
                    b_depth);
  }
  const DType type = operation.inputs[0].dtype;
  form.batch = broadcast_shape(std::vector<TensorInfo>{{type, {form.a.begin(), form.a.end() - 2}},
                                                       {type, {form.b.begin(), form.b.end() - 2}}});
  for (Shape* shape : {&form.a, &form.b})
    shape->insert(shape->begin(), form.batch.size() + 2 - shape->size(), 1);
  Shape shape = form.batch;
  shape.insert(shape.end(),
               {form.a.end()[form.transpose_a ? -1 : -2], form.b.end()[form.transpose_b ? -2 : -1]});
  return shape;
}

void define_product(const reference::MatrixProduct& form, const Shape& shape, Operation& operation) {
  const DType type = operation.inputs[0].dtype;
  // As in BLAS, c is not read where beta is 0, so its NaNs do no harm.
  const bool adds = operation.inputs.size() > 2 && form.beta != 0;
  set_output(operation, 0, {type, shape});
  count_bytes(operation, operation.inputs[0].bytes() + operation.inputs[1].bytes() +
                             (adds ? operation.inputs[2].bytes() : 0));
  const std::int64_t depth = form.a.end()[form.transpose_a ? -2 : -1];
  count_products(operation, depth);

  MatMulProblem problem{type,       type,     form.a, form.b, form.transpose_a, form.transpose_b,
                        form.alpha, form.beta};
  if (adds) {
    const Shape& c = operation.inputs[2].shape;
    problem.c = {c.size() < 2 ? 1 : c.front(), c.empty() ? 1 : c.back()};
  }
  operation.lower = [=] { return Lowering{{step_on(problem, problem.c ? 3 : 2, 1)}}; };
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return reference::multiply(form, inputs[0], inputs[1], adds ? &inputs[2] : nullptr, range);
  };
}

void define_integer_product(const reference::MatrixProduct& form, const Shape& shape, Operation& operation) {
  set_output(operation, 0, {operation.inputs[0].dtype, shape});
  count_bytes(operation, input_bytes(operation));
  count_products(operation, form.a.back());
  operation.reference = [form](std::span<const Tensor> inputs, int, Range range) {
    return reference::integer_product(form, inputs[0], inputs[1], range);
  };
  if (operation.inputs[0].elements() == 0 || operation.inputs[1].elements() == 0)
    return lower_to_steps(operation, {{step_on(FillProblem(operation.outputs[0], 0), 0, 1)}});
  Composer composer(operation);
  const auto matrices = [&](int input, const Shape& own) {
    const Lowered all = composer.over_batch(composer.input(input).reshaped(own), form.batch);
    return all.reshaped({split_at(all.info.shape, 0, form.batch.size()).length, own.end()[-2], own.back()});
  };
  const Lowered a = matrices(0, form.a);
  composer.give(0, multiply_integers(composer, a, matrices(1, form.b)));
  composer.finish();
}

void define_mat_mul(Params& /*params*/, Operation& operation) {
  const TensorInfo& a = operation.inputs[0];
  const TensorInfo& b = operation.inputs[1];
  if (a.rank() == 0 || b.rank() == 0) {
    throw bad_input("a is {} and b is {}; wanted at least one axis in each (`mul` scales)", describe(a),
                    describe(b));
  }
  reference::MatrixProduct form{a.shape, b.shape};
  if (a.rank() == 1) form.a.insert(form.a.begin(), 1);
  if (b.rank() == 1) form.b.push_back(1);
  Shape shape = check_factors(form, operation);
  if (a.rank() == 1) shape.erase(shape.end() - 2);
  if (b.rank() == 1) shape.pop_back();
  (is_float(a.dtype) ? define_product : define_integer_product)(form, shape, operation);
}

void define_gemm(Params& params, Operation& operation) {
  const TensorInfo& a = operation.inputs[0];
  const TensorInfo& b = operation.inputs[1];
  if (a.rank() != 2 || b.rank() != 2) {
    throw bad_input("a is {} and b is {}; wanted two axes in each (`mat_mul` takes batches and vectors)",
                    describe(a), describe(b));
  }
  reference::MatrixProduct form{a.shape,
                                b.shape,
                                {},
                                params.flag("transA"),
                                params.flag("transB"),
                                params.real_beside("alpha", a.dtype),
                                params.real_beside("beta", a.dtype)};
  const Shape shape = check_factors(form, operation);
  if (operation.inputs.size() > 2) {
    const Shape& c = operation.inputs[2].shape;
    const auto fits = [](std::int64_t own, std::int64_t whole) { return own == 1 || own == whole; };
    if (c.size() > 2 || !std::equal(c.rbegin(), c.rend(), shape.rbegin(), fits)) {
      throw bad_input("c is {}; wanted a shape that broadcasts to the product's, {}",
                      describe(operation.inputs[2]), format_shape(shape));
    }
  }
  define_product(form, shape, operation);
}

}  // namespace

std::vector<OperatorSchema> matrix_operators() {
  return {
      {.name = "mat_mul",
       .group = "Products",
       .summary = "The matrix product, as numpy.matmul: leading axes broadcast, and either may be a vector",
       .inputs = {{"a", "[..., M, K], or [K]"}, {"b", "[..., K, N], or [K]"}},
       .outputs = {{"y", "[..., M, N], without the axis that a vector lacks; integers wrap"}},
       .types = floats_and_wide_integers(),
       .example = {{"rand:{T}:2x4x6", "rand:{T}:6x3"}},
       .define = define_mat_mul},
      {.name = "gemm",
       .group = "Products",
       .summary = "alpha * a b + beta * c",
       .inputs = {{"a", "[M, K]"}, {"b", "[K, N]"}, {"c", "Broadcasts to [M, N]", true}},
       .outputs = {{"y", "[M, N]"}},
       .params = {{"alpha", ParamKind::real, "1", "The weight of the product"},
                  {"beta", ParamKind::real, "1", "The weight of c, which is not read if this is 0"},
                  {"transA", ParamKind::flag, "0", "Whether a is stored as [K, M]"},
                  {.name = "transB",
                   .kind = ParamKind::flag,
                   .default_value = "0",
                   .help = "Whether b is stored as [N, K]",
                   .pytorch_note = "a linear layer's weight needs 1"}},
       .types = float_types(),
       .example = {{"rand:{T}:4x6", "rand:{T}:3x6", "rand:{T}:3"}, {"transB=1"}},
       .define = define_gemm},
  };
}

}  // namespace tensorop
