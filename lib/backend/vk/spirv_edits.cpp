#include "backend/vk/spirv_edits.hpp"

#include <map>
#include <spirv/unified1/spirv.hpp>

namespace tensorop {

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

Spirv with_true_lengths(const Spirv& words, std::span<const OwnArgument* const> buffers) {
  constexpr std::size_t next_id = 3;  // Its place in the header.
  Spirv declarations(words.begin(), words.begin() + spirv_header_words);
  Spirv functions;
  std::map<std::uint32_t, SpirvWords> defined;
  std::map<std::uint32_t, std::uint32_t> bindings;
  std::map<std::uint32_t, std::uint32_t> strides;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> offsets;
  for (const auto& [op, x, all] : instructions_of(words)) {
    if (op == spv::OpDecorate && x[1] == spv::DecorationBinding && x[2] < buffers.size())
      bindings[x[0]] = x[2];
    if (op == spv::OpDecorate && x[1] == spv::DecorationArrayStride) strides[x[0]] = x[2];
    if (op == spv::OpMemberDecorate && x[2] == spv::DecorationOffset) offsets[{x[0], x[1]}] = x[3];
    if (op == spv::OpTypeStruct || op == spv::OpTypePointer) defined[x[0]] = x;
    if (op == spv::OpVariable) defined[x[1]] = x;
    if (op == spv::OpArrayLength && bindings.contains(x[2])) {
      const std::uint32_t block = defined.at(defined.at(x[2])[0])[2];
      const auto length = static_cast<std::uint32_t>(
          buffers[bindings[x[2]]]->array_length(offsets[{block, x[3]}], strides[defined.at(block).back()]));
      const std::uint32_t constant = declarations[next_id]++;
      declarations.insert(declarations.end(), {4U << 16 | spv::OpConstant, x[0], constant, length});
      functions.insert(functions.end(), {4U << 16 | spv::OpCopyObject, x[0], x[1], constant});
    } else {
      Spirv& part = op == spv::OpFunction || !functions.empty() ? functions : declarations;
      part.insert(part.end(), all.begin(), all.end());
    }
  }
  declarations.insert(declarations.end(), functions.begin(), functions.end());
  return declarations;
}

}  // namespace tensorop
