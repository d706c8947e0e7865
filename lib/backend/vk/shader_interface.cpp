#include "backend/vk/shader_interface.hpp"

#include <algorithm>
#include <spirv/unified1/spirv.hpp>

#include "tensor/text.hpp"

namespace tensorop {
namespace {

class InterfaceReader {
 public:
  // A module declares everything before its use.
  ShaderInterface read(const Spirv& words) {
    for (const SpirvInstruction& one : instructions_of(words))
      take(static_cast<spv::Op>(one.op), one.operands);
    for (std::size_t axis = 0; axis < group_ids_.size(); ++axis)
      found_.group[axis] = values_[group_ids_[axis]];
    return std::move(found_);
  }

 private:
  static constexpr std::uint32_t whole = UINT32_MAX;  // In place of a member.
  struct Type {
    spv::Op op = spv::OpNop;
    SpirvWords operands;
  };

  [[nodiscard]] std::optional<std::uint32_t> decoration(std::uint32_t id, spv::Decoration which,
                                                        std::uint32_t member = whole) const {
    const auto found = decorations_.find({id, member, which});
    return found == decorations_.end() ? std::nullopt : std::optional(found->second);
  }

  void take(spv::Op op, SpirvWords x) {
    if (op >= spv::OpTypeVoid && op <= spv::OpTypePointer) types_[x[0]] = {op, x.subspan(1)};
    if (op == spv::OpCapability) found_.capabilities.insert(x[0]);
    if (op == spv::OpName) names_[{x[0], whole}] = printable(spirv_text(x.subspan(1)), 200);
    if (op == spv::OpMemberName) names_[{x[0], x[1]}] = printable(spirv_text(x.subspan(2)), 200);
    if (op == spv::OpDecorate) decorations_[{x[0], whole, x[1]}] = x.back();
    if (op == spv::OpMemberDecorate) decorations_[{x[0], x[1], x[2]}] = x.back();
    if (op == spv::OpEntryPoint && x[0] == spv::ExecutionModelGLCompute)
      found_.entries.push_back(spirv_text(x.subspan(2)));
    if (op == spv::OpExecutionMode && x[1] == spv::ExecutionModeLocalSize)
      found_.group.assign(x.begin() + 2, x.end());
    if (op == spv::OpExecutionModeId && x[1] == spv::ExecutionModeLocalSizeId) group_ids_ = x.subspan(2);
    if (op >= spv::OpConstantTrue && op <= spv::OpSpecConstantOp) take_constant(op, x);
    if (op == spv::OpVariable) take_variable(x[1], types_[x[0]].operands[1], x[2]);
  }

  void take_constant(spv::Op op, SpirvWords x) {
    if (op == spv::OpConstant || op == spv::OpSpecConstant) values_[x[1]] = x[2];
    if (decoration(x[1], spv::DecorationBuiltIn) == std::uint32_t{spv::BuiltInWorkgroupSize})
      group_ids_ = x.subspan(2);
    if (const auto id = decoration(x[1], spv::DecorationSpecId))
      found_.constants[*id] = scalar_of(x[0]).value_or(DType::boolean);
  }

  void take_variable(std::uint32_t id, std::uint32_t type, std::uint32_t storage) {
    if (storage == spv::StorageClassWorkgroup) found_.shared_bytes += bytes_of(type);
    if (storage == spv::StorageClassPushConstant) add_pushed(type, 0, "");
    const std::optional<std::uint32_t> binding = decoration(id, spv::DecorationBinding);
    if (!binding) return;
    const bool is_block =
        types_[type].op == spv::OpTypeStruct && decoration(id, spv::DecorationDescriptorSet).value_or(0) == 0;
    const std::string text = fmt::format("{} (binding {})", names_[{is_block ? type : id, whole}], *binding);
    if (is_block &&
        (storage == spv::StorageClassStorageBuffer || decoration(type, spv::DecorationBufferBlock))) {
      const SpirvWords members = types_[type].operands;
      const OwnParameter buffer{
          OwnParameter::Kind::buffer, "buffer " + text,
          members.size() == 1 ? scalar_of(members[0]) : std::nullopt,
          decoration(type, spv::DecorationNonWritable, 0) || decoration(id, spv::DecorationNonWritable)};
      found_.block_types.insert(type);
      if (!members.empty() && types_[members.back()].op == spv::OpTypeRuntimeArray) {
        const auto last = static_cast<std::uint32_t>(members.size() - 1);
        found_.arrays[id] = {*binding, decoration(type, spv::DecorationOffset, last).value_or(0),
                             decoration(members.back(), spv::DecorationArrayStride).value_or(0)};
      }
      // One binding may be declared in several types.
      const auto [known, is_new] = found_.buffers.try_emplace(*binding, buffer);
      if (!is_new)
        known->second = {buffer.kind, known->second.text, std::nullopt,
                         known->second.read_only && buffer.read_only};
    } else if (is_block && !found_.uniforms) {
      found_.uniforms = binding;
    } else {
      found_.others.push_back(text);
    }
  }

  /// Of a number, or of the numbers in a vector or an array.
  std::optional<DType> scalar_of(std::uint32_t id) {
    while (types_[id].op == spv::OpTypeVector || types_[id].op == spv::OpTypeArray ||
           types_[id].op == spv::OpTypeRuntimeArray)
      id = types_[id].operands[0];
    const auto& [op, operands] = types_[id];
    if (op != spv::OpTypeInt && op != spv::OpTypeFloat) return std::nullopt;
    return parse_dtype(fmt::format("{}{}",
                                   op == spv::OpTypeFloat ? 'f'
                                   : operands[1] != 0     ? 'i'
                                                          : 'u',
                                   operands[0]));
  }

  std::int64_t length_of(const Type& type) {
    return type.op == spv::OpTypeArray ? values_[type.operands[1]] : type.operands[1];
  }

  // NOLINTNEXTLINE(misc-no-recursion): validation bounds the depth of types.
  std::int64_t bytes_of(std::uint32_t id) {
    constexpr std::int64_t most = std::int64_t{1} << 30;
    const Type type = types_[id];
    if (type.op == spv::OpTypeArray || type.op == spv::OpTypeVector || type.op == spv::OpTypeMatrix)
      return std::min(length_of(type) * bytes_of(type.operands[0]), most);
    if (type.op != spv::OpTypeStruct) return size_of(scalar_of(id).value_or(DType::u32));
    std::int64_t sum = 0;
    for (const std::uint32_t member : type.operands) sum += bytes_of(member);
    return std::min(sum, most);
  }

  // NOLINTNEXTLINE(misc-no-recursion): likewise.
  void add_pushed(std::uint32_t id, std::uint32_t offset, const std::string& name) {
    constexpr std::size_t most_scalars = 4096;
    const Type type = types_[id];
    if (type.op == spv::OpTypeStruct) {
      for (std::uint32_t i = 0; i < type.operands.size(); ++i)
        add_pushed(type.operands[i], offset + decoration(id, spv::DecorationOffset, i).value_or(0),
                   names_[{id, i}]);
    } else if (type.op == spv::OpTypeArray || type.op == spv::OpTypeVector) {
      const auto stride = decoration(id, spv::DecorationArrayStride)
                              .value_or(static_cast<std::uint32_t>(bytes_of(type.operands[0])));
      for (std::uint32_t i = 0; i < length_of(type) && found_.pushed.size() < most_scalars; ++i)
        add_pushed(type.operands[0], offset + i * stride, fmt::format("{}[{}]", name, i));
    } else if (const std::optional<DType> scalar = scalar_of(id)) {
      found_.pushed.push_back(
          {{OwnParameter::Kind::scalar, fmt::format("{} {}", name_of(*scalar), name), scalar}, offset});
    } else {
      found_.pushed.push_back({{.text = name}, offset});
    }
  }

  ShaderInterface found_;
  SpirvWords group_ids_;
  std::map<std::uint32_t, Type> types_;
  std::map<std::uint32_t, std::uint32_t> values_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::string> names_;
  std::map<std::array<std::uint32_t, 3>, std::uint32_t> decorations_;
};

}  // namespace

ShaderInterface interface_of(const Spirv& words) {
  return InterfaceReader().read(words);
}

}  // namespace tensorop
