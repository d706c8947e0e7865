// Case files, and every form of -p, as far as the operator's validation and NumPy index syntax.

#include <nlohmann/json.hpp>
#include <sstream>

#include "exercise.hpp"
#include "harness/cases/case_file.hpp"
#include "harness/cases/parameters.hpp"
#include "ops/registry.hpp"

namespace tensorop {
namespace {

void configure_example(const std::string& op, const std::vector<std::string>& params) {
  const OperatorSchema& schema = find_operator(op);
  for (const std::string& param : params) {
    // These could name any file on the machine.
    if (param.find('@') != std::string::npos || param.find("u0040") != std::string::npos) return;
  }
  std::vector<TensorInfo> inputs;
  for (const std::string& input : schema.example.inputs_for(DType::f32))
    inputs.push_back(open_source(input).info);
  std::vector<std::filesystem::path> files;
  configure(schema, load_parameters(schema, params, {}, files), inputs);
}

/// The operator on the first line, and one -p on each further line.
void command_line(const std::string& text) {
  std::istringstream lines(text);
  std::string op;
  std::getline(lines, op);
  std::vector<std::string> params;
  for (std::string line; std::getline(lines, line);) params.push_back(line);
  configure_example(op, params);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  accept_refusal([&] { command_line(text); });
  accept_refusal([&] {
    for (const Case& test : parse_cases(text, "cases.json")) {
      accept_refusal([&] { configure_example(test.request.op, test.request.params); });
    }
  });
  return 0;
}

}  // namespace tensorop
