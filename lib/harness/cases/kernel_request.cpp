#include "harness/cases/kernel_request.hpp"

#include <algorithm>

#include "families/own/problem.hpp"
#include "io/files/input_file.hpp"
#include "io/formats/literal.hpp"
#include "io/text/encoding.hpp"
#include "plan/arithmetic.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

using ArgumentKind = OwnArgument::Kind;

constexpr std::string_view name_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

std::pair<std::filesystem::path, std::string> file_and_entry(const std::string& text,
                                                             const std::filesystem::path& folder) {
  std::error_code error;
  const std::size_t colon = text.rfind(':');
  if (colon == std::string::npos || std::filesystem::exists(folder / text, error)) return {folder / text, ""};
  return {folder / text.substr(0, colon), text.substr(colon + 1)};
}

void read_source(OwnKernel& kernel) {
  constexpr std::int64_t most_bytes = 16 << 20;
  InputFile file(kernel.file);
  const std::string bytes = file.prefix(most_bytes + 1);
  const bool is_too_long = std::ssize(bytes) > most_bytes;
  if (!is_too_long && is_spirv(bytes)) {
    kernel.api = Api::vk;
    kernel.source = bytes;
    return;
  }
  if (fold_name(kernel.file.extension().string()) == ".spv")
    throw bad_input("{} does not start as SPIR-V does, or is beyond {}", kernel.name(),
                    format_bytes(most_bytes));
  if (!is_too_long) kernel.source = to_utf8(bytes, kernel.name());
  if (is_too_long || kernel.source.find('\0') != std::string::npos)
    throw bad_input("{} is binary or beyond {}; wanted a kernel's source", kernel.name(),
                    format_bytes(most_bytes));
  const std::string extension = fold_name(kernel.file.extension().string());
  const bool has_version = kernel.after_version().has_value();
  if (extension == ".comp" || extension == ".glsl" || (extension != ".cl" && has_version))
    kernel.api = Api::gles;
  if (kernel.api != Api::gles) return;
  if (!has_version)
    throw bad_input(
        "{} does not start with #version; wanted a whole shader, with '#version 310 es' or '#version 450'",
        kernel.name());
  const std::vector<std::string_view> tokens = kernel.tokens();
  if (tokens.size() > 2 && parse_number<int>(tokens[2]).value_or(0) >= 450) kernel.api = Api::vk;
  if (!kernel.entry.empty() && kernel.entry != "main")
    throw bad_input("{} is a shader, whose entry is always main", kernel.name());
}

// "in0" or "out1"; nothing for other words.
std::optional<OwnArgument> operand_named(std::string_view word, const Operation& operation) {
  const bool is_output = word.starts_with("out");
  const auto index = is_output || word.starts_with("in")
                         ? parse_number<unsigned>(word.substr(is_output ? 3 : 2))
                         : std::nullopt;
  if (!index) return std::nullopt;
  const std::vector<TensorInfo>& infos = is_output ? operation.outputs : operation.inputs;
  if (*index >= infos.size() || infos[*index].absent)
    throw bad_input("there is no {}: this {} has {} {}, counted from 0", word, operation.name, infos.size(),
                    is_output ? "outputs" : "inputs");
  return OwnArgument{is_output ? ArgumentKind::output : ArgumentKind::input, std::string(word), infos[*index],
                     static_cast<int>(*index)};
}

std::int64_t extent_named(std::string_view name, const Operation& operation) {
  const std::size_t dot = std::min(name.find('.'), name.size());
  const std::optional<OwnArgument> operand = operand_named(name.substr(0, dot), operation);
  const std::string_view part = name.substr(std::min(dot + 1, name.size()));
  const auto axis = parse_number<int>(part);
  if (!operand || (!axis && part != "size"))
    throw bad_input(
        "{{{}}} has no value; wanted an extent such as {{in0.2}}, {{out0.-1}} or {{out0.size}}, or a name "
        "that bench's --sweep gives",
        name);
  if (!axis) return operand->info.elements();
  const int rank = operand->info.rank();
  if (*axis < -rank || *axis >= rank)
    throw bad_input("{{{}}} names an axis that {} lacks: it is {}", name, operand->text,
                    describe(operand->info));
  return operand->info.shape[*axis < 0 ? *axis + rank : *axis];
}

// Other braces, as those of an inline tensor or a C initialiser, stay.
std::string with_extents(std::string text, const Operation& operation) {
  for (std::size_t open = 0; (open = text.find('{', open)) != std::string::npos; ++open) {
    const std::size_t close = text.find_first_not_of(std::string(name_letters) + ".-", open + 1);
    if (close == std::string::npos || text[close] != '}' ||
        std::isalpha(static_cast<unsigned char>(text[open + 1])) == 0)
      continue;
    text.replace(open, close + 1 - open,
                 std::to_string(extent_named(text.substr(open + 1, close - open - 1), operation)));
  }
  return text;
}

// A whole number, then any "/N" and "*N".
std::optional<std::int64_t> size_in(std::string text) {
  std::erase(text, ' ');
  std::int64_t size = 1;
  char step = '*';
  for (std::size_t at = 0; at <= text.size();) {
    const std::size_t end = std::min(text.find_first_of("*/", at), text.size());
    const auto number = parse_number<std::int64_t>(std::string_view(text).substr(at, end - at));
    if (!number || *number < (step == '/' ? 1 : 0)) return std::nullopt;
    if (step == '/') size = size / *number + (size % *number > 0 ? 1 : 0);
    if (step == '*' && __builtin_mul_overflow(size, *number, &size)) return std::nullopt;
    step = text[end];
    at = end + 1;
  }
  return size;
}

std::int64_t required_size(const std::string& text, std::string_view flag, const std::string& whole) {
  constexpr std::int64_t most = std::int64_t{1} << 40;
  const std::int64_t size = size_in(text).value_or(0);
  if (size < 1 || size > most)
    throw bad_input(
        "{} is '{}'; wanted sizes of 1 or more, with commas between them, each of which may end in /N or *N",
        flag, printable(whole));
  return size;
}

Shape grid_in(const std::string& text, std::string_view flag) {
  Shape sizes;
  for (std::size_t at = 0; at <= text.size() && !text.empty();) {
    const std::size_t end = std::min(text.find(',', at), text.size());
    sizes.push_back(required_size(text.substr(at, end - at), flag, text));
    at = end + 1;
  }
  if (sizes.size() > 3) throw bad_input("{} is '{}'; wanted at most three sizes", flag, printable(text));
  check_shape({DType::u8, sizes}, flag);
  return sizes;
}

OwnArgument own_argument(const std::string& text, const SourceContext& context, const Operation& operation) {
  if (auto operand = operand_named(text, operation)) return *operand;
  const std::size_t colon = text.find(':');
  const std::string head = colon == std::string::npos ? "" : text.substr(0, colon);
  const std::string value = text.substr(colon + 1);
  if (head == "local" || head == "scratch")
    return {head == "local" ? ArgumentKind::local : ArgumentKind::scratch,
            text,
            {DType::u8, {required_size(value, "--arg", text)}}};
  if (const auto type = parse_dtype(head)) {
    const std::optional<std::int64_t> size = size_in(value);
    if (!size && (!is_literal(value) || value.starts_with('[')))
      throw bad_input("--arg is '{}'; wanted one number after the type, such as {}:7", printable(text), head);
    const Tensor scalar = open_literal(size ? std::to_string(*size) : value, *type).load();
    return {ArgumentKind::scalar, text, scalar.info(), 0, scalar};
  }
  if (names_a_literal(text, context.folder) && !text.starts_with('['))
    throw bad_input("--arg is '{0}'; wanted its type too, such as i32:{0} or f32:{0}", text);
  const Tensor tensor = open_source(text, context).load();
  return {ArgumentKind::tensor, printable(text, 200), tensor.info(), 0, tensor};
}

std::vector<OwnArgument> own_arguments(std::vector<std::string> texts, SourceContext context,
                                       const Operation& operation) {
  if (texts.empty()) {
    for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
      if (operation.has_input(i)) texts.push_back(fmt::format("in{}", i));
    }
    for (std::size_t i = 0; i < operation.outputs.size(); ++i) texts.push_back(fmt::format("out{}", i));
  }
  std::vector<OwnArgument> arguments;
  for (const std::string& text : texts) {
    arguments.push_back(own_argument(with_extents(text, operation), context, operation));
    if (arguments.back().kind == ArgumentKind::tensor) ++context.position;
  }
  for (int output = 0; output < std::ssize(operation.outputs); ++output) {
    const auto writes_it = [&](const OwnArgument& one) {
      return one.kind == ArgumentKind::output && one.index == output;
    };
    if (std::ranges::none_of(arguments, writes_it))
      throw bad_input("no --arg is out{}, so the kernel could not write that output", output);
  }
  return arguments;
}

std::string own_definition(const std::string& given, const Operation& operation) {
  std::string text = with_extents(given, operation);
  const std::size_t end = std::min(text.find_first_not_of(name_letters), text.size());
  if (end == 0 || (end < text.size() && text[end] != '=' && text[end] != '(') ||
      text.find_first_of("\r\n") != std::string::npos)
    throw bad_input("-D is '{}'; wanted NAME or NAME=VALUE, on one line", printable(given));
  const auto size = text != given && end < text.size() ? size_in(text.substr(end + 1)) : std::nullopt;
  return size ? text.substr(0, end + 1) + std::to_string(*size) : text;
}

}  // namespace

std::vector<std::string*> KernelRequest::texts() {
  std::vector<std::string*> all{&file, &global, &local};
  for (auto* list : {&arguments, &definitions}) {
    for (std::string& text : *list) all.push_back(&text);
  }
  return all;
}

std::vector<std::filesystem::path> KernelRequest::files(const std::filesystem::path& of_case) const {
  const std::filesystem::path folder = from_flags ? "" : of_case;
  if (file.empty()) return {};
  std::vector<std::filesystem::path> all{file_and_entry(file, folder).first};
  for (const std::string& text : arguments) {
    std::error_code error;
    if (const auto read = source_file(text, folder); read && std::filesystem::exists(*read, error))
      all.push_back(*read);
  }
  return all;
}

void use_own_kernel(const KernelRequest& request, SourceContext context, Operation& operation) {
  if (operation.has_late_extents)
    throw bad_input("--kernel cannot stand for {}, whose shape depends on the data", operation.name);
  if (operation.outputs.front().elements() == 0)
    throw bad_input("the output is empty, so the kernel would have nothing to write");
  if (request.from_flags) context.folder.clear();
  OwnKernel kernel;
  std::tie(kernel.file, kernel.entry) = file_and_entry(request.file, context.folder);
  read_source(kernel);
  for (const std::string& definition : request.definitions)
    kernel.definitions.push_back(own_definition(definition, operation));
  kernel.arguments = own_arguments(request.arguments, std::move(context), operation);
  kernel.global =
      grid_in(with_extents(request.global.empty() ? "{out0.size}" : request.global, operation), "--global");
  kernel.local = grid_in(with_extents(request.local, operation), "--local");
  if (kernel.api != Api::cl &&
      (!kernel.local.empty() ||
       std::ranges::count(kernel.arguments, ArgumentKind::local, &OwnArgument::kind) > 0))
    throw bad_input(
        "--local and local:BYTES are for OpenCL; a shader declares its own local_size and shared memory, "
        "which -D can set");
  operation.own_kernel = std::make_shared<const OwnKernel>(std::move(kernel));
  operation.lower = [step = step_on(OwnKernelProblem{operation.own_kernel}, operation.inputs.size(),
                                    operation.outputs.size())] { return Lowering{{step}}; };
}

}  // namespace tensorop
