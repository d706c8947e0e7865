#include "backend/own_kernel.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "tensor/text.hpp"

namespace tensorop {

bool is_spirv(std::string_view bytes) {
  return bytes.starts_with("\x03\x02\x23\x07");
}

std::optional<std::uint32_t> specialisation_id(std::string_view definition) {
  const std::size_t equals = definition.find('=');
  return equals == std::string::npos ? std::nullopt
                                     : parse_number<std::uint32_t>(definition.substr(0, equals));
}

std::int64_t OwnArgument::array_length(std::int64_t offset, std::int64_t stride) const {
  const std::int64_t bytes = stride < 4 ? info.bytes() : (info.bytes() + 3) / 4 * 4;
  return std::max<std::int64_t>(bytes - offset, 0) / std::max<std::int64_t>(stride, 1);
}

std::string OwnKernel::name() const {
  return printable(file.filename().string(), 200);
}

std::string OwnKernel::label() const {
  std::string text = entry.empty() ? name() : name() + ":" + entry;
  for (const std::string& definition : definitions) text += " -D " + definition;
  for (const OwnArgument& argument : arguments) text += " --arg " + argument.text;
  text += fmt::format(" --global {}", fmt::join(global, ","));
  return local.empty() ? text : fmt::format("{} --local {}", text, fmt::join(local, ","));
}

std::vector<const OwnArgument*> OwnKernel::buffers() const {
  std::vector<const OwnArgument*> found;
  for (const OwnArgument& argument : arguments) {
    if (argument.is_buffer()) found.push_back(&argument);
  }
  return found;
}

std::vector<std::string_view> tokens_of(std::string_view source) {
  const auto in_name = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  std::vector<std::string_view> all;
  for (std::string_view rest = source; !rest.empty();) {
    std::size_t length = std::max<std::size_t>(std::ranges::find_if_not(rest, in_name) - rest.begin(), 1);
    if (rest.starts_with("//")) {
      length = rest.find('\n');
    } else if (rest.starts_with("/*")) {
      length = std::min(rest.find("*/", 2), rest.size()) + 2;
    } else if (std::isspace(static_cast<unsigned char>(rest.front())) == 0) {
      all.push_back(rest.substr(0, length));
    }
    rest.remove_prefix(std::min(length, rest.size()));
  }
  return all;
}

std::optional<std::size_t> OwnKernel::after_version() const {
  const std::vector<std::string_view> all = tokens();
  if (all.size() < 2 || all[0] != "#" || all[1] != "version") return std::nullopt;
  return source.find('\n', all[1].data() - source.data()) + 1;
}

std::string OwnKernel::text_to_compile() const {
  const std::size_t start = after_version().value_or(0);
  std::string text = source.substr(0, start);
  const auto line = std::ranges::count(text, '\n') + 1;
  for (std::string definition : definitions) {
    if (api == Api::vk && specialisation_id(definition)) continue;
    const std::size_t equals = definition.find('=');
    text += fmt::format("#define {}\n",
                        equals == std::string::npos ? definition + " 1" : definition.replace(equals, 1, " "));
  }
  std::string quoted = name();
  std::erase_if(quoted, [](char letter) { return letter == '"' || letter == '\\'; });
  text += api == Api::cl ? fmt::format("#line 1 \"{}\"\n", quoted) : fmt::format("#line {}\n", line);
  return text + source.substr(start) + '\n';
}

Shape OwnKernel::groups_of(const Shape& group) const {
  Shape groups = global;
  groups.resize(3, 1);
  for (std::size_t axis = 0; axis < group.size(); ++axis)
    groups[axis] = (groups[axis] + group[axis] - 1) / group[axis];
  return groups;
}

Error OwnKernel::compile_error(const std::string& log) const {
  return bad_input("the driver could not compile {}:\n{}", name(),
                   log.substr(0, log.find_last_not_of(" \n") + 1));
}

std::string OwnParameter::objection_to(const OwnArgument& argument) const {
  using Given = OwnArgument::Kind;
  if (kind == Kind::other) return "no argument can give that type; pass its parts as scalars, or by -D";
  if (kind == Kind::local) return argument.kind == Given::local ? "" : "it wants local:BYTES";
  const DType given = argument.info.dtype;
  if (kind == Kind::buffer) {
    if (!argument.is_buffer()) return "it wants a buffer, such as in0 or out0";
    if (read_only && argument.kind == Given::output) return "it cannot write an output";
    // An integer may be a view of any bits, but an `int` for an index of 64 bits is a slip.
    const bool is_slip =
        type && is_signed_integer(*type) && is_integer(given) && size_of(given) == 8 && size_of(*type) != 8;
    const bool misread =
        type && (is_float(*type) || is_slip) && *type != given && argument.kind != Given::scratch;
    return misread ? fmt::format("it holds {}, and not {}", name_of(*type), name_of(given)) : "";
  }
  if (argument.kind != Given::scalar)
    return fmt::format("it wants a scalar, such as {}:1", name_of(type.value_or(DType::i32)));
  const bool same_number = type && is_integer(*type) && is_integer(given) &&
                           size_of(*type) == size_of(given) &&
                           argument.contents.bits(0) >> (8 * size_of(given) - 1) == 0;
  return !type || type == given || same_number ? "" : fmt::format("it wants {}", name_of(*type));
}

Error signature_error(const OwnKernel& kernel, std::span<const OwnParameter> parameters,
                      std::string_view reason) {
  std::vector<std::string> taken;
  std::vector<std::string> given;
  for (const OwnParameter& parameter : parameters) taken.push_back(parameter.text);
  for (const OwnArgument& argument : kernel.arguments) {
    const bool has_type = argument.is_buffer() && argument.kind != OwnArgument::Kind::scratch;
    given.push_back(has_type ? fmt::format("{} ({})", argument.text, describe(argument.info))
                             : argument.text);
  }
  return bad_input("the arguments do not fit {}: {}\n  it takes  {}\n  --arg has {}", kernel.name(), reason,
                   fmt::join(taken, ", "), fmt::join(given, ", "));
}

}  // namespace tensorop
