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
    for (const int factor : {places.a, places.b})
      require_among(name_at(factor), info(factor).dtype, byte_types());
    read_result_type();
    Json passed = *params.filled();
    const bool has_alpha = passed.erase("alpha") > 0;
    if (has_alpha) alpha_ = static_cast<float>(params.finite_real("alpha"));
    const std::array<TensorInfo, 2> factors{TensorInfo{DType::f64, info(std::min(places.a, places.b)).shape},
                                            {DType::f64, info(std::max(places.a, places.b)).shape}};
    Params twin_params(twin, passed);
    twin_ = {.name = twin.name, .inputs = {factors.begin(), factors.end()}, .outputs = {{}}};
    twin.define(twin_params, twin_);
    if (!has_alpha) params.adopt(twin_params);
    set_output(operation, 0, {result_, twin_.outputs[0].shape});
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
    if (has(places_.a_zero))
      require_among(name_at(places_.a_zero), info(places_.a_zero).dtype, {info(places_.a).dtype});
    if (has(places_.b_zero))
      require_among(name_at(places_.b_zero), info(places_.b_zero).dtype, {info(places_.b).dtype});
    if (has(places_.bias)) require_among(name_at(places_.bias), info(places_.bias).dtype, {DType::i32});
    if (has(places_.y_scale) != has(places_.y_zero))
      throw bad_input("only one of y_scale and y_zero_point is given; wanted both or neither");
    if (has(places_.a_scale)) result_ = DType::f32;
    if (!has(places_.y_scale)) return;
    require_scalar(name_at(places_.y_scale), operation_, places_.y_scale, scale_types());
    require_scalar(name_at(places_.y_zero), operation_, places_.y_zero, byte_types());
    result_ = info(places_.y_zero).dtype;
  }

  // For a table that must broadcast to `widest`. A vector runs along `vector_axis`, counted from the end.
  std::optional<Table> matrix_table(int place, const Shape& widest, const Shape& batch, int vector_axis) {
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
    const Lowered spread = composer_.over_batch(composer_.input(place).reshaped(shape), batch);
    const Shape& own = spread.info.shape;
    const std::int64_t rows = own.end()[-2];
    const std::int64_t columns = own.back();
    return table_of(spread, product(own) == rows * columns ? 0 : rows * columns, rows == 1 ? 0 : columns,
                    columns == 1 ? 0 : 1);
  }

  // The next of the problem's reads, with these strides between the matrices of the batch's last axis,
  // between rows and between columns.
  Table table_of(const Lowered& value, std::int64_t matrix_stride, std::int64_t row_stride,
                 std::int64_t column_stride) {
    Layout layout{ValueId::input(static_cast<int>(reads_.size())),
                  0,
                  Shape(gemm_.batch.size()),
                  {{gemm_.m(), row_stride}},
                  {{gemm_.n(), column_stride}}};
    layout.batch_strides.back() = matrix_stride;
    reads_.push_back(value);
    return {value.info.dtype, layout};
  }

  void multiply(const MatMulProblem& form) {
    const std::size_t axes = form.a.size() - 2;
    const Shape batch = broadcast_shape(std::array{TensorInfo{{}, {form.a.begin(), form.a.end() - 2}},
                                                   TensorInfo{{}, {form.b.begin(), form.b.end() - 2}}});
    Lowered a = composer_.input(places_.a).reshaped(form.a);
    if (form.transpose_a) a = composer_.transposed(a, {1, 0});
    reads_ = {composer_.over_batch(a, batch),
              composer_.over_batch(composer_.input(places_.b).reshaped(form.b), batch)};
    const auto with_one_batch_axis = [&](const Shape& shape) {
      return Shape{product(std::span(shape).first(axes)), shape[axes], shape.back()};
    };
    gemm_ = contraction_of(MatMulProblem{.a = with_one_batch_axis(reads_[0].info.shape),
                                         .b = with_one_batch_axis(reads_[1].info.shape),
                                         .transpose_b = form.transpose_b});

    const auto with = [&](Shape shape, std::int64_t rows, std::int64_t columns) {
      shape.resize(axes);
      shape.insert(shape.end(), {rows, columns});
      return shape;
    };
    auto& [of_a, of_b] = gemm_.factors;
    of_a.format.zero_point = matrix_table(places_.a_zero, with(form.a, gemm_.m(), 1), batch, -2);
    of_b.format.zero_point = matrix_table(places_.b_zero, with(form.b, 1, gemm_.n()), batch, -1);
    of_a.format.scale = matrix_table(places_.a_scale, with(form.a, gemm_.m(), 1), batch, -2);
    of_b.format.scale = matrix_table(places_.b_scale, with(form.b, 1, gemm_.n()), batch, -1);
    output_view_ = with(batch, gemm_.m(), gemm_.n());
    gemm_.epilogue.addend = matrix_table(places_.bias, output_view_, batch, -1);
    views_[places_.a] = form.a;
    views_[places_.b] = form.b;
    if (form.transpose_a && has(places_.a_zero)) std::ranges::reverse(views_[places_.a_zero]);
    if (form.transpose_b && has(places_.b_zero)) std::ranges::reverse(views_[places_.b_zero]);

    gemm_ = with_merged_batch(gemm_);
    composer_.give(0, solved(operation_.outputs[0].shape));
  }

  // For one element, or one for each filter, which the reference sees with so many axes after it.
  std::optional<Table> filter_table(int place, std::int64_t groups, std::size_t axes_after) {
    if (!has(place)) return std::nullopt;
    const std::int64_t filters = groups * gemm_.m();
    const bool one = info(place).elements() == 1 && place != places_.bias;
    if (!one && info(place).shape != Shape{filters})
      throw bad_input("{} is {}; wanted one value for each of the {} output channels", name_at(place),
                      describe(info(place)), filters);
    views_[place] = Shape(axes_after + 1, 1);
    views_[place][0] = info(place).elements();
    return table_of(composer_.input(place), one ? 0 : gemm_.m(), one ? 0 : 1, 0);
  }

  std::optional<Table> scalar_table(int place) {
    if (!has(place)) return std::nullopt;
    require_scalar(name_at(place), operation_, place, {info(place).dtype});
    return table_of(composer_.input(place), 0, 0, 0);
  }

  void convolve(const ConvProblem& conv) {
    const std::size_t axes = conv.axes.size();
    Shape to_planes = first_axes(axes + 2);
    Shape from_planes = to_planes;
    if (conv.channels_last) {
      std::rotate(to_planes.begin() + 1, to_planes.end() - 1, to_planes.end());
      std::rotate(from_planes.begin() + 1, from_planes.begin() + 2, from_planes.end());
    }
    reads_ = {composer_.transposed(composer_.input(places_.b), to_planes), composer_.input(places_.a)};
    ConvProblem of_planes = conv;
    of_planes.channels_last = false;
    gemm_ = contraction_of(of_planes).with_images_as_batch();
    Shape planes{conv.images, conv.groups * conv.output_channels};
    for (const WindowAxis& axis : conv.axes) planes.push_back(axis.output);
    auto& [weights, images] = gemm_.factors;
    weights.format.zero_point = filter_table(places_.a_zero, conv.groups, axes + 1);
    images.format.zero_point = scalar_table(places_.b_zero);
    weights.format.scale = filter_table(places_.a_scale, conv.groups, conv.channels_last ? 0 : axes);
    images.format.scale = scalar_table(places_.b_scale);
    gemm_.epilogue.addend = filter_table(places_.bias, conv.groups, conv.channels_last ? 0 : axes);
    output_view_ = operation_.outputs[0].shape;
    composer_.give(0, composer_.transposed(solved(planes), from_planes));
  }

  Lowered solved(const Shape& shape) {
    gemm_.factors[0].format.dtype = info(places_.a).dtype;
    gemm_.factors[1].format.dtype = info(places_.b).dtype;
    gemm_.epilogue.alpha = alpha_;
    gemm_.epilogue.result = {result_, scalar_table(places_.y_zero), scalar_table(places_.y_scale)};
    return composer_.solve(QuantizedProblem{gemm_}, reads_, {result_, shape});
  }

  void count_work() {
    count_bytes(operation_, input_bytes(operation_));
    operation_.flops = twin_.flops;
    // The sums are exact, and only the scaling rounds.
    operation_.sum_length = 1;
    operation_.error.near_ties = has(places_.y_scale);
  }

  void set_reference() const {
    operation_.reference = [places = places_, views = views_, twin = twin_, alpha = alpha_,
                            output = TensorInfo{result_, output_view_}](std::span<const Tensor> inputs, int,
                                                                        Range range) {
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
  DType result_ = DType::i32;
  float alpha_ = 1;
  Contraction gemm_;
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
