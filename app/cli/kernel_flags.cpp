#include "cli/kernel_flags.hpp"

#include <algorithm>

namespace tensorop {

void add_kernel_flags(Command& command, KernelRequest& kernel) {
  kernel.from_flags = true;
  command.options.insert(
      command.options.end(),
      {text_option("--kernel", "FILE[:ENTRY]",
                   "Compute it with your own OpenCL C or GLSL ES kernel, and check that", kernel.file,
                   Completes::file),
       list_option("--arg", "A",
                   "Its next argument: inN, outN, i32:7, local:BYTES, scratch:BYTES or a tensor (default: "
                   "inputs, outputs)",
                   kernel.arguments, Completes::file),
       text_option("--global", "X[,Y[,Z]]",
                   "Its work items, such as {out0.-1}/4,{out0.-2} (default {out0.size})", kernel.global),
       text_option("--local", "X[,Y[,Z]]", "Its group's size, for OpenCL", kernel.local),
       list_option("-D,--define", "NAME[=VALUE]", "A definition for it", kernel.definitions)});
}

void check_kernel_flags(const KernelRequest& kernel) {
  if (kernel.file.empty() && !(kernel.arguments.empty() && kernel.global.empty() && kernel.local.empty() &&
                               kernel.definitions.empty()))
    throw bad_input("--arg, --global, --local and -D need --kernel");
}

std::vector<std::string> device_names_for(Backend backend, const DeviceFlags& flags) {
  const std::string own(name_of(backend));
  std::vector<std::string> names = flags.names();
  std::erase_if(names, [&](const std::string& name) {
    const std::string api = name.substr(0, name.find(':'));
    return api != own && (api == "cl" || api == "gles" || api == "ref");
  });
  std::ranges::replace(names, "auto", own);
  if (names.empty() && !flags.given.empty())
    throw bad_input("-d is {}, but the kernel is in {}; wanted a device of {}", flags.given.front(),
                    backend == Backend::cl ? "OpenCL C" : "GLSL", own);
  return names.empty() ? std::vector{own} : names;
}

Option then_option(Request& step, std::vector<Request>& earlier) {
  const auto take = [&step, &earlier](const std::string& op) {
    earlier.push_back({.op = std::exchange(step.op, op),
                       .params = std::exchange(step.params, {}),
                       .inputs = std::exchange(step.inputs, {})});
  };
  return {"--then",
          "OP",
          "Pass the result on to this operator; the inputs and -p that follow are its own",
          take,
          Completes::op,
          true};
}

}  // namespace tensorop
