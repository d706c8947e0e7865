#include "cli/kernel_flags.hpp"

#include <algorithm>

namespace tensorop {

void add_kernel_flags(Command& command, KernelRequest& kernel) {
  kernel.from_flags = true;
  command.options.insert(
      command.options.end(),
      {text_option("--kernel", "FILE[:ENTRY]",
                   "Compute it with your own OpenCL C, GLSL or SPIR-V kernel, and check that", kernel.file,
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

Request chained(std::vector<Request> earlier, const Request& last) {
  earlier.push_back(last);
  Request request = earlier.front();
  request.kernel = last.kernel;
  request.then.assign(earlier.begin() + 1, earlier.end());
  return request;
}

}  // namespace tensorop
