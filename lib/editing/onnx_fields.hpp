#pragma once

// The numbers of the fields in onnx.proto that are written.

#include <cstdint>

namespace tensorop::onnx {

namespace model_field {
inline constexpr std::uint32_t graph = 7, training_info = 20, function = 25;
}
namespace graph_field {
inline constexpr std::uint32_t node = 1, name = 2, initializer = 5, input = 11, output = 12, value_info = 13,
                               quantization_annotation = 14, sparse_initializer = 15;
}
namespace function_field {
inline constexpr std::uint32_t name = 1, node = 7, operator_set = 9, value_info = 12;
}
namespace node_field {
inline constexpr std::uint32_t input = 1, output = 2, name = 3, op_type = 4, attribute = 5;
}
namespace attribute_field {
inline constexpr std::uint32_t name = 1, integer = 3, tensor = 5, graph = 6, type = 20;
}
namespace attribute_type {
inline constexpr std::int64_t integer = 2, tensor = 4;
}
namespace value_field {
inline constexpr std::uint32_t name = 1, type = 2;
}
namespace type_field {
inline constexpr std::uint32_t tensor = 1, sequence = 4;
/// Of a tensor's type, and of a sequence's.
inline constexpr std::uint32_t element = 1, shape = 2;
}  // namespace type_field
namespace shape_field {
inline constexpr std::uint32_t axis = 1, size = 1, symbol = 2;
}
/// Of a SequenceProto, and of an OptionalProto.
namespace holder_field {
inline constexpr std::uint32_t name = 1, kind = 2, tensor = 3, sequence = 5;
inline constexpr std::int64_t holds_tensors = 1, holds_sequences = 3;
}  // namespace holder_field

/// Before it, each initialiser had to be one of the graph's inputs too.
inline constexpr std::int64_t ir_with_bare_initializers = 4;

}  // namespace tensorop::onnx
