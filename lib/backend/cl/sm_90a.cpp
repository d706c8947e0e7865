#include "backend/cl/sm_90a.hpp"

#include "tensor/error.hpp"

namespace tensorop {
namespace {

constexpr std::string_view instruction_mark = "//sm_90a ";
constexpr std::string_view directive_mark = "//sm_90a-entry ";

std::size_t required_place(const std::string& ptx, std::string_view wanted, std::size_t from = 0) {
  const std::size_t place = ptx.find(wanted, from);
  if (place == std::string::npos)
    throw system_failure("the driver's binary is not PTX that can be retargeted to sm_90a");
  return place;
}

}  // namespace

bool wants_sm_90a(std::string_view source) {
  return source.find(instruction_mark) != std::string_view::npos;
}

std::string retargeted_to_sm_90a(std::string binary) {
  constexpr std::string_view target = "\n.target sm_90";
  const std::size_t suffix = required_place(binary, target) + target.size();
  if (binary[suffix] != 'a') binary.insert(suffix, "a");
  // Without its instructions the kernel would still build, and give wrong results.
  for (std::size_t at = required_place(binary, instruction_mark); at != std::string::npos;
       at = binary.find(instruction_mark, at))
    binary.replace(at, instruction_mark.size(), instruction_mark.size(), ' ');
  if (const std::size_t mark = binary.find(directive_mark); mark != std::string::npos) {
    const std::size_t first = mark + directive_mark.size();
    const std::string directive = binary.substr(first, binary.find('\n', first) - first);
    binary.insert(required_place(binary, "\n{", required_place(binary, ".entry ")), '\n' + directive);
  }
  return binary;
}

}  // namespace tensorop
