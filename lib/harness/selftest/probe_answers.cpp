#include "harness/selftest/probe_answers.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "harness/cases/request.hpp"
#include "harness/execute/execution.hpp"

namespace tensorop {
namespace {

// Each has several tiles along every axis, a batch, and edges that end inside a tile.
std::vector<std::string_view> probe_calls(std::string_view path) {
  constexpr std::string_view product = "mat_mul rand:f16:2x150x136 rand:f16:2x136x200";
  if (path.starts_with("attention"))
    return {"attention rand:f16:2x2x200x64 rand:f16:2x2x300x64:-3..3 rand:f16:2x2x300x64"};
  if (path == name_of(FastPath::subgroups)) return {"softmax rand:f32:5x4000"};
  if (path == name_of(FastPath::gemm_integer_mma)) return {"mat_mul_integer rand:i8:150x200 rand:i8:200x272"};
  if (path == name_of(FastPath::gemm_f64_mma)) return {"mat_mul rand:f64:2x150x136 rand:f64:2x136x200"};
  // Large enough for the cost model to choose TMA, both for loads and for stores.
  if (path == name_of(FastPath::gemm_tma)) return {"mat_mul rand:f16:3x520x264 rand:f16:3x264x1032"};
  // No standard says that matrix units keep subnormal factors.
  if (path == name_of(FastPath::gemm_matrices))
    return {product, "mat_mul rand:f16:2x150x136:-5e-5..5e-5 rand:f16:2x136x200:-999..999"};
  return {product};
}

bool gives_the_answer(Session& session, std::string_view call, const std::string& candidate) {
  const OpenRequest request = open_request(request_from_words(call, 1));
  Job job(request.operation, values_of(load_inputs(request)));
  const Outcome outcome = execute(session, job, {candidate}, {.guard_outputs = true, .timed = false});
  return job.check(outcome).result().status == CaseStatus::passed;
}

}  // namespace

void serve_probe(const std::string& device, const std::string& path) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const auto say = [parent = Descriptor(dup(STDIN_FILENO))](std::string_view text) {
    // A compiler's first complaint is in the second line.
    std::string line(text.substr(0, text.find('\n', text.find('\n') + 1)));
    std::ranges::replace(line, '\n', ' ');
    line += '\n';
    if (!parent.write_all(std::as_bytes(std::span(line))))
      throw system_failure("the probe's parent has gone");
  };
  Devices devices({.use_cache = false});
  Target target = devices.find(device);
  Features& features = target.info.features;
  features.tensor_core_bytes = std::min(features.tensor_core_bytes, promised_tensor_core_bytes);
  features.tma = path == name_of(FastPath::gemm_tma);
  // A device that is busy or full must not count against its driver.
  target.device->start();
  target.device->allocate(16 << 20)->write(0, std::as_bytes(std::span(path)));
  say("started");

  Session session(target);
  try {
    const std::string candidate = path == name_of(FastPath::subgroups) ? "normalize_rows" : path;
    const bool is_right = std::ranges::all_of(
        probe_calls(path), [&](std::string_view call) { return gives_the_answer(session, call, candidate); });
    say(is_right ? probe_passed : "its answer was wrong");
  } catch (const Error& error) {
    say(error.what());
  }
}

}  // namespace tensorop
