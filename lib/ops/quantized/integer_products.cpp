// Each operator here is configured as its float twin, which checks the shapes and gives the reference its
// sums.

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "families/gemm/problem.hpp"
#include "families/quantized/problem.hpp"
#include "ops/composer.hpp"
#include "ops/operators.hpp"
#include "ops/quantized/quantized.hpp"
#include "ops/registry.hpp"
#include "reference/line_notes.hpp"
#include "reference/quantized.hpp"

namespace tensorop {
namespace {

// Where an operator has each operand among its inputs. A convolution's weights are a, and its images b.
struct Places {
  int a = -1;
  int a_scale = -1;
  int a_zero = -1;
  int b = -1;
  int b_scale = -1;
  int b_zero = -1;
  int y_scale = -1;
  int y_zero = -1;
  int bias = -1;
};

class IntegerProduct {
 public:
  IntegerProduct(const OperatorSchema& twin, const Places& places, Params& params, Operation& operation)
      : places_(places),
        operation_(operation),
        composer_(operation),
        names_(find_operator(operation.name).inputs) {
    problem_.a = require_among(name_at(places.a), info(places.a).dtype, byte_types());
    problem_.b = require_among(name_at(places.b), info(places.b).dtype, byte_types());
    read_result_type();
    Json passed = *params.filled();
    const bool has_alpha = passed.erase("alpha") > 0;
    if (has_alpha) problem_.alpha = static_cast<float>(params.finite_real("alpha"));
    const std::array<TensorInfo, 2> factors{TensorInfo{DType::f64, info(std::min(places.a, places.b)).shape},
                                            {DType::f64, info(std::max(places.a, places.b)).shape}};
    Params twin_params(twin, passed);
    twin_ = {.name = twin.name, .inputs = {factors.begin(), factors.end()}, .outputs = {{}}};
    twin.define(twin_params, twin_);
    if (!has_alpha) params.adopt(twin_params);
    set_output(operation, 0, {problem_.result, twin_.outputs[0].shape});
    const Problem lowered = twin_.lower().steps.front().problem;
    if (const auto* conv = lowered.as<ConvProblem>()) {
      convolve(*conv);
    } else {
      multiply(*lowered.as<MatMulProblem>());
    }
    composer_.finish();
    count_work();
    set_reference();
  }

 private:
  [[nodiscard]] bool has(int place) const { return place >= 0 && operation_.has_input(place); }
  [[nodiscard]] const TensorInfo& info(int place) const { return operation_.inputs[place]; }
  [[nodiscard]] std::string name_at(int place) const { return fmt::format("input '{}'", names_[place].name); }

  void read_result_type() {
    for (const int scale : {places_.a_scale, places_.b_scale}) {
      if (has(scale)) require_among(name_at(scale), info(scale).dtype, scale_types());
    }
    if (has(places_.a_zero)) require_among(name_at(places_.a_zero), info(places_.a_zero).dtype, {problem_.a});
    if (has(places_.b_zero)) require_among(name_at(places_.b_zero), info(places_.b_zero).dtype, {problem_.b});
    if (has(places_.bias)) require_among(name_at(places_.bias), info(places_.bias).dtype, {DType::i32});
    if (has(places_.y_scale) != has(places_.y_zero))
      throw bad_input("only one of y_scale and y_zero_point is given; wanted both or neither");
    if (has(places_.a_scale)) problem_.result = DType::f32;
    if (!has(places_.y_scale)) return;
    require_scalar(name_at(places_.y_scale), operation_, places_.y_scale, scale_types());
    require_scalar(name_at(places_.y_zero), operation_, places_.y_zero, byte_types());
    problem_.y_scale = info(places_.y_scale).dtype;
    problem_.result = info(places_.y_zero).dtype;
  }

  // For a table that must broadcast to `widest`. A vector runs along `vector_axis`, counted from the end.
  std::optional<ParameterTable> matrix_table(int place, const Shape& widest, const Shape& batch,
                                             int vector_axis) {
    if (!has(place)) return std::nullopt;
    Shape shape = info(place).elements() == 1 ? Shape() : info(place).shape;
    if (shape.size() == 1 && vector_axis == -2) shape.push_back(1);
    const auto fits = [](std::int64_t own, std::int64_t whole) { return own == 1 || own == whole; };
    if (shape.size() > widest.size() || !std::equal(shape.rbegin(), shape.rend(), widest.rbegin(), fits)) {
      throw bad_input("{} is {}; wanted one element, a vector of {}, or a shape that broadcasts to {}",
                      name_at(place), describe(info(place)), widest.end()[vector_axis], format_shape(widest));
    }
    shape.insert(shape.begin(), widest.size() - shape.size(), 1);
    views_[place] = shape;
    const Shape& own =
        reads_.emplace_back(composer_.over_batch(composer_.input(place).reshaped(shape), batch)).info.shape;
    return ParameterTable{info(place).dtype, product(std::span(own).first(batch.size())), own.end()[-2] > 1,
                          own.back() > 1};
  }

  void multiply(const MatMulProblem& form) {
    const std::size_t axes = form.a.size() - 2;
    const Shape batch = broadcast_shape(std::array{TensorInfo{{}, {form.a.begin(), form.a.end() - 2}},
                                                   TensorInfo{{}, {form.b.begin(), form.b.end() - 2}}});
    Lowered a = composer_.input(places_.a).reshaped(form.a);
    if (form.transpose_a) a = composer_.transposed(a, {1, 0});
    reads_ = {composer_.over_batch(a, batch),
              composer_.over_batch(composer_.input(places_.b).reshaped(form.b), batch)};
    problem_.matrices = product(batch);
    problem_.m = a.info.shape[axes];
    problem_.k = a.info.shape.back();
    problem_.n = form.b[form.transpose_b ? axes : axes + 1];
    problem_.a_matrices = product(std::span(reads_[0].info.shape).first(axes));
    problem_.b_matrices = product(std::span(reads_[1].info.shape).first(axes));
    problem_.transpose_b = form.transpose_b;

    const auto with = [&](Shape shape, std::int64_t rows, std::int64_t columns) {
      shape.resize(axes);
      shape.insert(shape.end(), {rows, columns});
      return shape;
    };
    problem_.a_zero = matrix_table(places_.a_zero, with(form.a, problem_.m, 1), batch, -2);
    problem_.b_zero = matrix_table(places_.b_zero, with(form.b, 1, problem_.n), batch, -1);
    problem_.a_scale = matrix_table(places_.a_scale, with(form.a, problem_.m, 1), batch, -2);
    problem_.b_scale = matrix_table(places_.b_scale, with(form.b, 1, problem_.n), batch, -1);
    output_view_ = with(batch, problem_.m, problem_.n);
    problem_.bias = matrix_table(places_.bias, output_view_, batch, -1);
    views_[places_.a] = form.a;
    views_[places_.b] = form.b;
    if (form.transpose_a && has(places_.a_zero)) std::ranges::reverse(views_[places_.a_zero]);
    if (form.transpose_b && has(places_.b_zero)) std::ranges::reverse(views_[places_.b_zero]);

    // With one B and one of each table, the batch is only more rows.
    const auto same_for_all = [](const std::optional<ParameterTable>& table) {
      return !table || (table->matrices == 1 && !table->along_rows);
    };
    if (problem_.b_matrices == 1 &&
        std::ranges::all_of(
            std::array{problem_.a_zero, problem_.b_zero, problem_.a_scale, problem_.b_scale, problem_.bias},
            same_for_all)) {
      problem_.m *= std::exchange(problem_.matrices, 1);
      problem_.a_matrices = 1;
    }
    composer_.give(0, solved(operation_.outputs[0].shape));
  }

  // For one element, or one for each filter, which the reference sees with so many axes after it.
  std::optional<ParameterTable> filter_table(int place, std::int64_t groups, std::size_t axes_after) {
    if (!has(place)) return std::nullopt;
    const std::int64_t filters = groups * problem_.m;
    const bool one = info(place).elements() == 1 && place != places_.bias;
    if (!one && info(place).shape != Shape{filters})
      throw bad_input("{} is {}; wanted one value for each of the {} output channels", name_at(place),
                      describe(info(place)), filters);
    views_[place] = Shape(axes_after + 1, 1);
    views_[place][0] = info(place).elements();
    reads_.push_back(composer_.input(place));
    return ParameterTable{info(place).dtype, one ? 1 : groups, !one};
  }

  std::optional<ParameterTable> scalar_table(int place) {
    if (!has(place)) return std::nullopt;
    require_scalar(name_at(place), operation_, place, {info(place).dtype});
    reads_.push_back(composer_.input(place));
    return ParameterTable{info(place).dtype};
  }

  void convolve(const ConvProblem& conv) {
    const std::size_t axes = conv.axes.size();
    Shape to_planes = first_axes(axes + 2);
    Shape from_planes = to_planes;
    if (conv.channels_last) {
      std::rotate(to_planes.begin() + 1, to_planes.end() - 1, to_planes.end());
      std::rotate(from_planes.begin() + 1, from_planes.begin() + 2, from_planes.end());
    }
    reads_ = {composer_.input(places_.a), composer_.transposed(composer_.input(places_.b), to_planes)};
    problem_.matrices = problem_.b_matrices = conv.images * conv.groups;
    problem_.a_matrices = conv.groups;
    problem_.m = conv.output_channels;
    problem_.k = conv.input_channels;
    problem_.windows = conv.axes;
    Shape planes{conv.images, conv.groups * conv.output_channels};
    for (const WindowAxis& axis : conv.axes) {
      problem_.k *= axis.kernel;
      problem_.n *= axis.output;
      planes.push_back(axis.output);
    }
    problem_.a_zero = filter_table(places_.a_zero, conv.groups, axes + 1);
    problem_.b_zero = scalar_table(places_.b_zero);
    problem_.a_scale = filter_table(places_.a_scale, conv.groups, conv.channels_last ? 0 : axes);
    problem_.b_scale = scalar_table(places_.b_scale);
    problem_.bias = filter_table(places_.bias, conv.groups, conv.channels_last ? 0 : axes);
    output_view_ = operation_.outputs[0].shape;
    composer_.give(0, composer_.transposed(solved(planes), from_planes));
  }

  Lowered solved(const Shape& shape) {
    if (problem_.y_scale)
      reads_.insert(reads_.end(), {composer_.input(places_.y_scale), composer_.input(places_.y_zero)});
    return composer_.solve(problem_, reads_, {problem_.result, shape});
  }

  void count_work() {
    count_bytes(operation_, input_bytes(operation_));
    operation_.flops = twin_.flops;
    // The sums are exact, and only the scaling rounds.
    operation_.sum_length = 1;
    operation_.error.near_ties = problem_.y_scale.has_value();
  }

  void set_reference() const {
    operation_.reference = [places = places_, views = views_, twin = twin_, alpha = problem_.alpha,
                            output = TensorInfo{problem_.result, output_view_}](
                               std::span<const Tensor> inputs, int, Range range) {
      const auto view = [&](int place) {
        const Tensor given = given_or_absent(inputs, place);
        return views.contains(place) ? given.reshaped(views.at(place)) : given;
      };
      const auto centred = [&](int place, int zero_point) {
        return reference::dequantized(view(place), view(zero_point), view(-1), DType::f64);
      };
      using Factors = std::array<Tensor, 2>;
      const auto factors = reference::LineNotes::recall<Factors>(0, 0, [&] {
        Factors both{centred(places.a, places.a_zero), centred(places.b, places.b_zero)};
        if (places.b < places.a) std::swap(both[0], both[1]);
        return both;
      });
      return reference::requantized(twin.reference(*factors, 0, range).values,
                                    {view(places.bias), view(places.a_scale), view(places.b_scale),
                                     view(places.y_scale), view(places.y_zero), alpha},
                                    output, range);
    };
  }

  Places places_;
  Operation& operation_;
  Composer composer_;
  const std::vector<TensorSchema>& names_;
  Operation twin_;
  IntegerGemmProblem problem_;
  std::vector<Lowered> reads_;
  std::map<int, Shape> views_;  // The shapes under which the reference's inputs broadcast.
  Shape output_view_;
};

OperatorSchema integer_product(const OperatorSchema& twin, const Places& places, std::string name,
                               std::string summary, std::vector<TensorSchema> inputs, std::string output,
                               Example example) {
  std::vector<ParamSchema> params = twin.params;
  std::erase_if(params, [](const ParamSchema& param) { return param.name == "beta"; });
  return {.name = std::move(name),
          .group = "Quantised",
          .summary = std::move(summary),
          .inputs = std::move(inputs),
          .outputs = {{"y", std::move(output)}},
          .params = std::move(params),
          .types = byte_types(),
          .example = std::move(example),
          .define = [=](Params& given, Operation& operation) {
            const IntegerProduct product(twin, places, given, operation);
          }};
}

}  // namespace

std::vector<OperatorSchema> integer_product_operators() {
  const OperatorSchema mat_mul = matrix_operators()[0];
  const OperatorSchema gemm = matrix_operators()[1];
  const OperatorSchema conv = convolution_operators()[0];
  const TensorSchema a{"a", "[..., M, K], or [K]"};
  const TensorSchema b{"b", "i8 or u8 [..., K, N], or [K]"};
  const TensorSchema a_scale{"a_scale", "One element, or one for each row"};
  const TensorSchema b_scale{"b_scale", "One element, or one for each column"};
  const TensorSchema a_zero{"a_zero_point", "Of a's type: one element, or one for each row"};
  const TensorSchema b_zero{"b_zero_point", "Of b's type: one element, or one for each column"};
  const TensorSchema w{"w", "i8 or u8 [M, C / group, kernel...]"};
  const TensorSchema x_zero{"x_zero_point", "One element of x's type, which is also the padding"};
  const TensorSchema w_zero{"w_zero_point", "Of w's type: one element, or M"};
  const TensorSchema y_scale{"y_scale", "One element"};
  const TensorSchema y_zero{"y_zero_point", "One i8 or u8, whose type is the result's"};
  const auto optional = [](TensorSchema input) {
    input.optional = true;
    return input;
  };
  const std::string scale = "rand:f32:1:0.01..0.02";
  return {
      integer_product(mat_mul, {.a = 0, .a_zero = 2, .b = 1, .b_zero = 3}, "mat_mul_integer",
                      "The matrix product of 8-bit integers less their zero points",
                      {a, b, optional(a_zero), optional(b_zero)}, "i32, exact unless it wraps",
                      {{"rand:{T}:4x6", "rand:i8:6x3", "rand:{T}:1"}}),
      integer_product(conv, {.a = 1, .a_zero = 3, .b = 0, .b_zero = 2}, "conv_integer",
                      "The convolution of 8-bit integers less their zero points",
                      {conv.inputs[0], w, optional(x_zero), optional(w_zero)}, "i32, exact unless it wraps",
                      {{"rand:{T}:1x3x8x8", "rand:i8:3x3x3x3", "rand:{T}:1"}, {"pads=1"}}),
      integer_product(mat_mul, {0, 1, 2, 3, 4, 5, 6, 7}, "qlinear_mat_mul", "mat_mul_integer, requantised",
                      {a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero}, "[..., M, N]",
                      {{"rand:{T}:4x6", scale, "rand:{T}:1", "rand:i8:6x3", scale, "rand:i8:1",
                        "rand:f32:1:0.1..0.2", "rand:{T}:1"}}),
      integer_product(conv, {3, 4, 5, 0, 1, 2, 6, 7, 8}, "qlinear_conv",
                      "conv_integer, with a bias, requantised",
                      {conv.inputs[0],
                       {"x_scale", "One element"},
                       x_zero,
                       w,
                       {"w_scale", "One element, or M"},
                       w_zero,
                       y_scale,
                       y_zero,
                       {"bias", "i32 [M], added to the sums", true}},
                      "With M channels",
                      {{"rand:{T}:1x3x8x8", scale, "rand:{T}:1", "rand:i8:3x3x3x3", scale, "rand:i8:1",
                        "rand:f32:1:0.2..0.4", "rand:{T}:1"},
                       {"pads=1"}}),
      integer_product(
          gemm, {0, 1, 2, 3, 4, 5, 7, 8, 6}, "qgemm",
          "alpha * (a b + c), requantised; of the domain com.microsoft",
          {gemm.inputs[0],
           a_scale,
           a_zero,
           gemm.inputs[1],
           b_scale,
           b_zero,
           {"c", "i32, which broadcasts to [M, N] and is added to the sums", true},
           optional(y_scale),
           optional(y_zero)},
          "[M, N]; f32 without y's scale and zero point",
          {{"rand:{T}:4x6", scale, "rand:{T}:1", "rand:i8:3x6", scale, "rand:i8:1", "rand:i32:3:-999..999"},
           {"transB=1"}}),
  };
}

}  // namespace tensorop
