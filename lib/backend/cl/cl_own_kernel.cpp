#include "backend/cl/cl_own_kernel.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "backend/kernel_source.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

cl::Kernel entry_point(const cl::Context& context, const cl::Device& device, const OwnKernel& own,
                       const std::string& more_options) {
  cl::Program program(context, own.text_to_compile());
  // Drivers do not agree on how to quote an option.
  const std::string folder = std::filesystem::absolute(own.file).parent_path().string();
  const std::string options = "-w -cl-kernel-arg-info" + more_options +
                              (folder.find_first_of(" \t\"'") == std::string::npos ? " -I " + folder : "");
  try {
    program.build(device, options.c_str());
  } catch (const cl::Error& error) {
    if (error.err() != CL_BUILD_PROGRAM_FAILURE) throw;
    throw own.compile_error(
        with_source_lines(program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device), own.text_to_compile()));
  }
  const std::string names = program.getInfo<CL_PROGRAM_KERNEL_NAMES>();
  if (names.empty()) throw bad_input("{} has no kernel function", own.name());
  const std::string entry = own.entry.empty() ? names : own.entry;
  if (entry.find(';') != std::string::npos ||
      (";" + names + ";").find(";" + entry + ";") == std::string::npos) {
    std::string listed = names;
    std::ranges::replace(listed, ';', ' ');
    throw bad_input("{0} has the kernels: {1}; wanted one of them, as --kernel {0}:{2}", own.name(), listed,
                    names.substr(0, names.find(';')));
  }
  return {program, entry.c_str()};
}

// Drivers give a typedef's name, and not what it stands for. One that has several definitions stays as it is.
std::string behind_typedef(const std::string& name, const OwnKernel& own) {
  const std::vector<std::string_view> tokens = own.tokens();
  std::vector<std::string_view> meanings;
  for (std::size_t i = 2; i < tokens.size(); ++i) {
    if (tokens[i] == name && tokens[i - 2] == "typedef") meanings.push_back(tokens[i - 1]);
  }
  return meanings.size() == 1 ? std::string(meanings.front()) : name;
}

OwnParameter parameter_at(const cl::Kernel& kernel, cl_uint place, const OwnKernel& own) {
  static const std::map<std::string, DType> built_in{
      {"char", DType::i8},  {"uchar", DType::u8},  {"short", DType::i16}, {"ushort", DType::u16},
      {"int", DType::i32},  {"uint", DType::u32},  {"long", DType::i64},  {"ulong", DType::u64},
      {"half", DType::f16}, {"float", DType::f32}, {"double", DType::f64}};
  const std::string type = kernel.getArgInfo<CL_KERNEL_ARG_TYPE_NAME>(place);
  const auto space = kernel.getArgInfo<CL_KERNEL_ARG_ADDRESS_QUALIFIER>(place);
  const bool pointer = type.find('*') != std::string::npos;
  const std::string element = behind_typedef(type.substr(0, type.find_first_of("* ")), own);
  const auto known = built_in.find(element.substr(0, element.find_last_not_of("0123456789") + 1));
  OwnParameter parameter{.kind = OwnParameter::Kind::scalar};
  if (known != built_in.end()) parameter.type = known->second;
  std::string qualifiers;
  if (pointer) {
    const bool local = space == CL_KERNEL_ARG_ADDRESS_LOCAL;
    parameter.kind = local ? OwnParameter::Kind::local : OwnParameter::Kind::buffer;
    parameter.read_only =
        space == CL_KERNEL_ARG_ADDRESS_CONSTANT ||
        (kernel.getArgInfo<CL_KERNEL_ARG_TYPE_QUALIFIER>(place) & CL_KERNEL_ARG_TYPE_CONST) != 0;
    qualifiers = fmt::format("{} {}", local ? "local" : "global", parameter.read_only ? "const " : "");
  } else if (space != CL_KERNEL_ARG_ADDRESS_PRIVATE || type == "sampler_t" ||
             (parameter.type && element != known->first)) {
    parameter.kind = OwnParameter::Kind::other;
  }
  parameter.text = fmt::format("{}{} {}", qualifiers, type, kernel.getArgInfo<CL_KERNEL_ARG_NAME>(place));
  return parameter;
}

std::vector<cl_uint> set_arguments(cl::Kernel& kernel, const OwnKernel& own) {
  std::vector<OwnParameter> parameters;
  for (cl_uint place = 0; place < kernel.getInfo<CL_KERNEL_NUM_ARGS>(); ++place)
    parameters.push_back(parameter_at(kernel, place, own));
  if (parameters.size() != own.arguments.size())
    throw signature_error(
        own, parameters,
        fmt::format("it takes {}, and there are {}", parameters.size(), own.arguments.size()));
  std::vector<cl_uint> buffer_places;
  for (cl_uint place = 0; place < parameters.size(); ++place) {
    const OwnArgument& argument = own.arguments[place];
    std::string objection = parameters[place].objection_to(argument);
    if (argument.is_buffer()) {
      buffer_places.push_back(place);
    } else if (objection.empty()) {
      const void* value =
          argument.kind == OwnArgument::Kind::scalar ? argument.contents.bytes().data() : nullptr;
      if (clSetKernelArg(kernel(), place, argument.info.bytes(), value) != CL_SUCCESS)
        objection = "it has another size";
    }
    if (!objection.empty())
      throw signature_error(
          own, parameters,
          fmt::format("'{}' gets {}, but {}", parameters[place].text, argument.text, objection));
  }
  return buffer_places;
}

Shape checked_group(const cl::Kernel& kernel, const cl::Device& device, const OwnKernel& own) {
  const auto declared = kernel.getWorkGroupInfo<CL_KERNEL_COMPILE_WORK_GROUP_SIZE>(device);
  const Shape required(declared.begin(), declared.end());
  const auto local_bytes = kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(device);
  auto asked_bytes = static_cast<std::int64_t>(0);
  for (const OwnArgument& argument : own.arguments)
    asked_bytes += argument.kind == OwnArgument::Kind::local ? argument.info.bytes() : 0;
  // Some drivers leave the arguments out of their count.
  if (const auto most = static_cast<std::int64_t>(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>());
      std::max(static_cast<std::int64_t>(local_bytes), asked_bytes) > most)
    throw bad_input("{} needs more local memory than the device's {}", own.name(), format_bytes(most));
  if (own.local.empty()) return required[0] == 0 ? Shape() : required;

  Shape group = own.local;
  group.resize(3, 1);
  if (required[0] != 0 && group != required)
    throw bad_input("--local is {}, but {} requires {}", fmt::join(own.local, ","), own.name(),
                    fmt::join(required, ","));
  const auto most = static_cast<std::int64_t>(kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device));
  const std::vector<std::size_t> most_along = device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>();
  const bool fits_axes = std::equal(group.begin(), group.end(), most_along.begin(),
                                    std::cmp_less_equal<std::int64_t, std::size_t>);
  if (!fits_axes || product(group) > most) {
    throw bad_input(
        "--local is {}; on this device a group of {} has at most {} work items, and {} along the axes",
        fmt::join(own.local, ","), own.name(), most, fmt::join(most_along, ","));
  }
  return group;
}

cl::NDRange range_of(const Shape& extents, std::size_t axes) {
  const std::vector<std::size_t> sizes(extents.begin(), extents.end());
  if (sizes.empty()) return cl::NullRange;
  if (axes == 1) return {sizes[0]};
  return axes == 2 ? cl::NDRange(sizes[0], sizes[1]) : cl::NDRange(sizes[0], sizes[1], sizes[2]);
}

}  // namespace

ClOwnKernel build_own_kernel(const cl::Context& context, const cl::Device& device, const OwnKernel& own,
                             const std::string& more_options) {
  cl::Kernel kernel = entry_point(context, device, own, more_options);
  std::vector<cl_uint> buffer_places = set_arguments(kernel, own);
  const Shape group = checked_group(kernel, device, own);
  Shape global = own.groups_of(group);
  std::size_t axes = own.global.size();
  for (std::size_t axis = 0; axis < group.size(); ++axis) {
    global[axis] *= group[axis];
    if (group[axis] > 1) axes = std::max(axes, axis + 1);
  }
  return {kernel, std::move(buffer_places), range_of(global, axes), range_of(group, axes)};
}

}  // namespace tensorop
