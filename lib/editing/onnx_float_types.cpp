#include "editing/onnx_float_types.hpp"

#include <algorithm>
#include <array>

namespace tensorop {
namespace {

constexpr std::int64_t in_no_set = newest_operator_set + 1;

/// The first operator sets in which some operators take each type. Names have a space on both sides.
struct FirstSets {
  std::int64_t f16;
  std::int64_t bf16;
  std::string_view operators;
};

// A file needs casts too, which have numbers for types since set 6, and bf16 since 13.
constexpr FirstSets of_other_operators{6, 22, ""};
constexpr std::array first_sets{
    FirstSets{6, 13,
              " Abs Add AffineGrid ArgMax ArgMin Attention Cast CastLike CausalConvWithState Ceil "
              "CenterCropPad Clip Col2Im Concat CumProd DFT DepthToSpace Div Dropout Erf Exp Expand Flatten "
              "Floor Gather GatherElements GatherND Gelu Gemm Greater GroupNormalization Hardmax Identity "
              "IsNaN LRN LayerNormalization Less LinearAttention Log LogSoftmax MatMul Max Mean "
              "Min Mod Mul Neg NonZero Pad RMSNormalization Reciprocal ReduceL1 "
              "ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
              "ReduceSumSquare Relu Reshape Resize RotaryEmbedding STFT ScatterElements ScatterND Sigmoid "
              "Sign Slice Softmax SoftmaxCrossEntropyLoss SpaceToDepth Split Sqrt Squeeze Sub Sum SwiGLU "
              "Swish Tanh TensorScatter Tile Transpose Trilu Unsqueeze "},
    FirstSets{6, 14, " BatchNormalization "}, FirstSets{6, 15, " Pow "},
    FirstSets{6, 16, " GreaterOrEqual LeakyRelu LessOrEqual PRelu Where "},
    FirstSets{6, 20, " ConstantOfShape "}, FirstSets{6, 24, " TopK "},
    FirstSets{6, 28, " Compress Einsum ReverseSequence Unique "},
    FirstSets{6, in_no_set, " Scatter Shrink Upsample "},
    // Its definition as a function has an f32 constant, which ONNX Runtime then refuses.
    FirstSets{in_no_set, in_no_set, " MeanVarianceNormalization "}, FirstSets{11, 13, " Equal "},
    FirstSets{14, 14, " CumSum "}, FirstSets{20, 20, " IsInf "}, FirstSets{28, 28, " Celu "},
    // A quantiser's scale must keep its digits, and a random node would draw other numbers.
    FirstSets{in_no_set, in_no_set,
              " Bernoulli BitCast DequantizeLinear DynamicQuantizeLinear EyeLike MelWeightMatrix Multinomial "
              "NonMaxSuppression OneHot QLinearConv QLinearMatMul QuantizeLinear RandomNormalLike "
              "RandomUniformLike Range "}};

/// Those of ONNX Runtime's own domain that take f16.
constexpr std::string_view runtime_operators_in_f16 =
    " Attention BiasGelu EmbedLayerNormalization FastGelu FusedConv FusedGemm FusedMatMul "
    "GatherBlockQuantized Gelu GroupQueryAttention MatMulBnb4 MatMulNBits MoE MultiHeadAttention QuickGelu "
    "RotaryEmbedding SkipLayerNormalization SkipSimplifiedLayerNormalization ";

}  // namespace

bool onnx_allows(const Node& node, DType type) {
  const auto lists_it = [word = " " + node.op_type + " "](std::string_view names) {
    return names.find(word) != std::string_view::npos;
  };
  if (!node.domain.empty()) return type == DType::f16 && lists_it(runtime_operators_in_f16);
  const auto* const row = std::ranges::find_if(first_sets, lists_it, &FirstSets::operators);
  const FirstSets& first = row == first_sets.end() ? of_other_operators : *row;
  return node.operator_set >= (type == DType::f16 ? first.f16 : first.bf16);
}

}  // namespace tensorop
