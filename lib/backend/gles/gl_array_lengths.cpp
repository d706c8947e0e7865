#include "backend/gles/gl_array_lengths.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "backend/gles/gl_resources.hpp"

namespace tensorop {
namespace {

using SourceTokens = std::span<const std::string_view>;
// By the array's name, and then by its block's.
using ArrayLengths = std::map<std::string, std::map<std::string, std::int64_t>, std::less<>>;

ArrayLengths true_lengths(GLuint program, std::span<const OwnArgument* const> buffers) {
  const Resources blocks{program, GL_SHADER_STORAGE_BLOCK};
  const Resources members{program, GL_BUFFER_VARIABLE};
  ArrayLengths lengths;
  for (GLuint i = 0; i < members.count(); ++i) {
    // Drivers differ on whether an array of numbers counts as one at the top level.
    const GLint top_stride = members.property(i, GL_TOP_LEVEL_ARRAY_STRIDE);
    const bool is_at_top = top_stride > 0 && members.property(i, GL_TOP_LEVEL_ARRAY_SIZE) == 0;
    if (!is_at_top && members.property(i, GL_ARRAY_SIZE) != 0) continue;
    const GLint stride = is_at_top ? top_stride : members.property(i, GL_ARRAY_STRIDE);
    // "Block.member[0]".
    std::string name = members.name(i).substr(0, members.name(i).find('['));
    name.erase(0, name.find('.') + 1);
    const std::string own_block = blocks.name(members.property(i, GL_BLOCK_INDEX));
    // The blocks of an array share their members.
    for (GLuint block = 0; block < blocks.count(); ++block) {
      const std::string text = blocks.name(block);
      const GLint binding = blocks.property(block, GL_BUFFER_BINDING);
      if (text.substr(0, text.find('[')) != own_block.substr(0, own_block.find('[')) ||
          binding >= std::ssize(buffers))
        continue;
      // A structure's first member starts where its array does, and so gives the longest.
      std::int64_t& length = lengths[name][text];
      length = std::max(length, buffers[binding]->array_length(members.property(i, GL_OFFSET), stride));
    }
  }
  return lengths;
}

// Where the brackets open that the last token closes.
std::size_t opening_of(SourceTokens tokens) {
  std::size_t at = tokens.size();
  for (int depth = 0; at-- > 0;) {
    depth += static_cast<int>(tokens[at] == ")" || tokens[at] == "]") -
             static_cast<int>(tokens[at] == "(" || tokens[at] == "[");
    if (depth == 0) return at;
  }
  return 0;
}

// What `.length()` is asked of: `member`, `instance.member` or `instance[index].member`, in any parentheses.
struct LengthOperand {
  std::size_t first = 0;  // Of the tokens.
  std::string_view instance;
  std::string index;
  std::string_view member;
};

// Of the operand that ends these tokens.
LengthOperand operand_ending(SourceTokens tokens) {
  LengthOperand operand{tokens.size()};
  const auto drop = [&](std::size_t count) { tokens = tokens.first(tokens.size() - count); };
  const auto enter_parentheses = [&] {
    for (; tokens.size() > 1 && tokens.back() == ")"; drop(1))
      operand.first = std::min(operand.first, opening_of(tokens));
  };
  enter_parentheses();
  operand.member = tokens.back();
  if (tokens.size() > 2 && tokens[tokens.size() - 2] == ".") {
    drop(2);
    enter_parentheses();
    if (const std::size_t open = opening_of(tokens); tokens.back() == "]" && open > 0) {
      operand.index = fmt::to_string(fmt::join(tokens.subspan(open + 1, tokens.size() - open - 2), ""));
      tokens = tokens.first(open);
      enter_parentheses();
    }
    operand.instance = tokens.back();
  }
  operand.first = std::min(operand.first, tokens.size() - 1);
  return operand;
}

// Whether a block, which the driver calls "Block" or "Block[1]", is declared with that instance, or with
// none.
bool has_instance(SourceTokens tokens, std::string_view block, std::string_view instance) {
  const std::array<std::string_view, 2> opening{block.substr(0, block.find('[')), "{"};
  const auto closing = std::ranges::find(std::ranges::search(tokens, opening).begin(), tokens.end(), "}");
  return tokens.end() - closing > 1 && closing[1] == (instance.empty() ? ";" : instance);
}

// An expression for the operand's true length; empty if it is no buffer's array.
std::string true_length_of(const LengthOperand& operand, const ArrayLengths& lengths, SourceTokens tokens) {
  const auto blocks = lengths.find(operand.member);
  if (blocks == lengths.end()) return "";
  std::string text;
  for (const auto& [block, length] : blocks->second) {
    if (blocks->second.size() > 1 && !has_instance(tokens, block, operand.instance)) continue;
    const std::size_t open = block.find('[');
    text = text.empty() || open == std::string::npos
               ? std::to_string(length)
               : fmt::format("(int({}) == {} ? {} : {})", operand.index,
                             block.substr(open + 1, block.size() - open - 2), length, text);
  }
  return text;
}

}  // namespace

std::string with_true_lengths(const std::string& source, GLuint program,
                              std::span<const OwnArgument* const> buffers) {
  const ArrayLengths lengths = true_lengths(program, buffers);
  const std::vector<std::string_view> all = tokens_of(source);
  const SourceTokens tokens(all);
  constexpr std::array<std::string_view, 4> call{".", "length", "(", ")"};
  std::string edited;
  const char* done = source.data();
  for (std::size_t i = 1; i + call.size() <= tokens.size(); ++i) {
    if (!std::ranges::equal(call, tokens.subspan(i, call.size()))) continue;
    const LengthOperand operand = operand_ending(tokens.first(i));
    const std::string length = true_length_of(operand, lengths, tokens);
    const char* first = tokens[operand.first].data();
    if (length.empty() || first < done) continue;
    const char* last = tokens[i + call.size() - 1].data() + 1;
    edited +=
        fmt::format("{} min({}, {})", std::string_view(done, first), std::string_view(first, last), length);
    done = last;
  }
  return edited.append(done, source.data() + source.size());
}

}  // namespace tensorop
