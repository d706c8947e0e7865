#include "backend/gles/gl_array_lengths.hpp"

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

// Whether `instance`, which is nothing, `name .` or `name [ 0 ] .`, is one of that block.
bool is_instance_of(SourceTokens tokens, SourceTokens instance, std::string_view block) {
  if (instance.size() > 2 && !block.ends_with(fmt::format("[{}]", instance[2]))) return false;
  const std::array<std::string_view, 2> opening{block.substr(0, block.find('[')), "{"};
  const auto closing = std::ranges::find(std::ranges::search(tokens, opening).begin(), tokens.end(), "}");
  return tokens.end() - closing > 1 && closing[1] == (instance.empty() ? ";" : instance[0]);
}

}  // namespace

std::string with_true_lengths(const OwnKernel& own, GLuint program,
                              std::span<const OwnArgument* const> buffers) {
  const ArrayLengths lengths = true_lengths(program, buffers);
  const std::vector<std::string_view> all = own.tokens();
  const SourceTokens tokens(all);
  constexpr std::array<std::string_view, 4> call{".", "length", "(", ")"};
  constexpr std::size_t longest_instance = 5;
  std::string source;
  const char* done = own.source.data();
  for (std::size_t i = longest_instance; i + call.size() < tokens.size(); ++i) {
    const auto blocks = lengths.find(tokens[i]);
    if (blocks == lengths.end() || !std::ranges::equal(call, tokens.subspan(i + 1, call.size()))) continue;
    const std::size_t before = tokens[i - 1] != "." ? 0 : tokens[i - 2] == "]" ? longest_instance : 2;
    const auto block = std::ranges::find_if(blocks->second, [&](const auto& one) {
      return blocks->second.size() == 1 ||
             is_instance_of(tokens, tokens.subspan(i - before, before), one.first);
    });
    const char* first = tokens[i - before].data();
    const char* last = tokens[i + call.size()].data() + 1;
    if (block == blocks->second.end() || first < done) continue;
    source += fmt::format("{}min({}, {})", std::string_view(done, first), std::string_view(first, last),
                          block->second);
    done = last;
  }
  return source.append(done, own.source.data() + own.source.size());
}

}  // namespace tensorop
