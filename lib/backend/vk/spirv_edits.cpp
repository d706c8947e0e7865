#include "backend/vk/spirv_edits.hpp"

#include <spirv/unified1/spirv.hpp>
#include <utility>

namespace tensorop {
namespace {

void append_instruction(Spirv& words, spv::Op op, const Spirv& operands) {
  words.push_back(static_cast<std::uint32_t>(operands.size() + 1) << 16 | op);
  words.insert(words.end(), operands.begin(), operands.end());
}

// A module that is being written anew, in the three parts at whose ends instructions can be added.
struct ModuleParts {
  explicit ModuleParts(const Spirv& words) : head(words.begin(), words.begin() + spirv_header_words) {}

  std::uint32_t new_id() { return head[3]++; }

  // Instructions come in their old order.
  void keep(std::uint32_t op, const Spirv& operands) {
    const bool is_type = op >= spv::OpTypeVoid && op <= spv::OpTypeForwardPointer;
    append_instruction(op == spv::OpFunction || !functions.empty() ? functions
                       : is_type || !declarations.empty()          ? declarations
                                                                   : head,
                       static_cast<spv::Op>(op), operands);
  }

  std::uint32_t add_type(spv::Op op, Spirv operands) {
    operands.insert(operands.begin(), new_id());
    append_instruction(declarations, op, operands);
    return operands[0];
  }

  // `operands` start with the result's type.
  std::uint32_t add_value(Spirv& part, spv::Op op, Spirv operands) {
    operands.insert(operands.begin() + 1, new_id());
    append_instruction(part, op, operands);
    return operands[1];
  }

  std::uint32_t add_constant(std::uint32_t type, std::uint32_t value) {
    return add_value(declarations, spv::OpConstant, {type, value});
  }

  [[nodiscard]] Spirv joined() const {
    Spirv all = head;
    for (const Spirv* part : {&declarations, &functions}) all.insert(all.end(), part->begin(), part->end());
    return all;
  }

  Spirv head;  // It ends with the decorations.
  Spirv declarations;
  Spirv functions;
};

constexpr std::uint32_t spirv_1_3 = 0x10300;
constexpr std::uint32_t spirv_1_4 = 0x10400;

// Declares `variable` as a buffer of one word. Returns the type of a pointer to that.
std::uint32_t declare_word(ModuleParts& parts, std::uint32_t variable, std::uint32_t word,
                           std::uint32_t binding) {
  const bool is_old = parts.head[1] < spirv_1_3;
  const std::uint32_t storage = is_old ? spv::StorageClassUniform : spv::StorageClassStorageBuffer;
  const std::uint32_t block = parts.add_type(spv::OpTypeStruct, {word});
  const std::uint32_t pointer = parts.add_type(spv::OpTypePointer, {storage, block});
  append_instruction(parts.declarations, spv::OpVariable, {pointer, variable, storage});
  append_instruction(parts.head, spv::OpDecorate,
                     {block, is_old ? spv::DecorationBufferBlock : spv::DecorationBlock});
  append_instruction(parts.head, spv::OpMemberDecorate, {block, 0, spv::DecorationOffset, 0});
  append_instruction(parts.head, spv::OpDecorate, {variable, spv::DecorationDescriptorSet, 0});
  append_instruction(parts.head, spv::OpDecorate, {variable, spv::DecorationBinding, binding});
  return parts.add_type(spv::OpTypePointer, {storage, word});
}

}  // namespace

Spirv with_one_entry(const Spirv& words, std::string_view entry) {
  Spirv edited(words.begin(), words.begin() + spirv_header_words);
  std::uint32_t kept = 0;
  for (const auto& [op, x, all] : instructions_of(words)) {
    const bool is_kept =
        op == spv::OpEntryPoint && x[0] == spv::ExecutionModelGLCompute && spirv_text(x.subspan(2)) == entry;
    if (is_kept) kept = x[1];
    const bool is_mode = op == spv::OpExecutionMode || op == spv::OpExecutionModeId;
    if (op == spv::OpEntryPoint ? is_kept : !is_mode || x[0] == kept)
      edited.insert(edited.end(), all.begin(), all.end());
  }
  return without_dead_code(edited);
}

Spirv with_true_lengths(const Spirv& words, const ShaderInterface& shader,
                        std::span<const OwnArgument* const> buffers) {
  ModuleParts parts(words);
  for (const auto& [op, x, all] : instructions_of(words)) {
    if (op != spv::OpArrayLength || !shader.arrays.contains(x[2])) {
      parts.keep(op, {x.begin(), x.end()});
      continue;
    }
    const auto& [binding, offset, stride] = shader.arrays.at(x[2]);
    const auto length = static_cast<std::uint32_t>(buffers[binding]->array_length(offset, stride));
    parts.keep(spv::OpCopyObject, {x[0], x[1], parts.add_constant(x[0], length)});
  }
  return parts.joined();
}

Spirv with_lead(Spirv words, const ShaderInterface& shader, std::int64_t bytes) {
  for (const auto& [op, x, all] : instructions_of(words)) {
    if (op == spv::OpMemberDecorate && x[2] == spv::DecorationOffset && shader.block_types.contains(x[0]))
      words[&x[3] - words.data()] += static_cast<std::uint32_t>(bytes);
  }
  return words;
}

// The entry becomes a new function, which calls the old one.
Spirv with_counted_rounds(const Spirv& words, std::uint32_t binding) {
  ModuleParts parts(words);
  const std::uint32_t variable = parts.new_id();
  const std::uint32_t entry = parts.new_id();
  std::uint32_t inner = 0;
  std::uint32_t word = 0;
  std::uint32_t flag = 0;
  Spirv signature;
  for (const auto& [op, x, all] : instructions_of(words)) {
    Spirv operands(x.begin(), x.end());
    if (op == spv::OpEntryPoint) inner = std::exchange(operands[1], entry);
    if (op == spv::OpExecutionMode || op == spv::OpExecutionModeId) operands[0] = entry;
    if (op == spv::OpEntryPoint && words[1] >= spirv_1_4) operands.push_back(variable);
    if (op == spv::OpTypeInt && x[1] == 32 && x[2] == 0) word = x[0];
    if (op == spv::OpTypeBool) flag = x[0];
    if (op == spv::OpFunction && x[1] == inner) signature = {x[0], entry, spv::FunctionControlMaskNone, x[3]};
    parts.keep(op, operands);
  }
  if (word == 0) word = parts.add_type(spv::OpTypeInt, {32, 0});
  if (flag == 0) flag = parts.add_type(spv::OpTypeBool, {});
  const std::uint32_t pointer = declare_word(parts, variable, word, binding);
  const std::uint32_t zero = parts.add_constant(word, 0);
  const std::uint32_t start = parts.new_id();
  const std::uint32_t loop = parts.new_id();
  const std::uint32_t end = parts.new_id();
  const std::uint32_t done = parts.new_id();
  const auto value = [&](spv::Op op, const Spirv& operands) {
    return parts.add_value(parts.functions, op, operands);
  };

  parts.keep(spv::OpFunction, signature);
  parts.keep(spv::OpLabel, {start});
  value(spv::OpFunctionCall, {signature[0], inner});
  const std::uint32_t rounds = value(spv::OpAccessChain, {pointer, variable, zero});
  const std::uint32_t wanted = value(spv::OpLoad, {word, rounds});
  parts.keep(spv::OpBranch, {loop});
  parts.keep(spv::OpLabel, {loop});
  const std::uint32_t before = value(spv::OpPhi, {word, zero, start, done, loop});
  parts.keep(spv::OpIAdd, {word, done, before, parts.add_constant(word, 1)});
  const std::uint32_t goes_on = value(spv::OpULessThan, {flag, done, wanted});
  parts.keep(spv::OpLoopMerge, {end, loop, spv::LoopControlMaskNone});
  parts.keep(spv::OpBranchConditional, {goes_on, loop, end});
  parts.keep(spv::OpLabel, {end});
  value(spv::OpAtomicUMin, {word, rounds, parts.add_constant(word, spv::ScopeWorkgroup), zero, done});
  parts.keep(spv::OpReturn, {});
  parts.keep(spv::OpFunctionEnd, {});
  return parts.joined();
}

}  // namespace tensorop
