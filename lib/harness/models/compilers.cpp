#include "harness/models/compilers.hpp"

#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>

#include "harness/cases/stored_problem.hpp"
#include "io/files/child_process.hpp"
#include "io/text/json_text.hpp"

namespace tensorop {
namespace {

constexpr std::size_t longest_job = 1 << 16;

std::int64_t compilers_for(const DeviceInfo& device, std::int64_t jobs) {
  // Each has a context on the device, and a compiler's memory.
  constexpr std::int64_t most = 8;
  constexpr std::int64_t bytes_each = 512 << 20;
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 0;
  return std::min({most, jobs, std::int64_t{CPU_COUNT(&cores)}, device.max_memory / bytes_each});
}

void run_on_zeros(Session& session, const Json& job) {
  const Operation operation = stored_operation(job).value();
  std::vector<Value> inputs;
  for (const TensorInfo& info : operation.inputs) {
    Tensor zeros(info);
    std::ranges::fill(zeros.bytes(), std::byte{0});
    inputs.emplace_back(zeros);
  }
  session.prepare(operation, inputs, {.candidate = job.at("candidate"), .timed = false}).run();
}

}  // namespace

void compile_side_by_side(const DeviceInfo& device, std::span<const CompileJob> jobs,
                          const ProgressReport& progress) {
  const std::int64_t count = compilers_for(device, std::ssize(jobs));
  // Each message goes whole to whichever process is free, and a byte comes back for it.
  auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
  if (count < 2 || !ours) return;
  std::vector<ChildProcess> children;
  for (std::int64_t i = 0; i < count; ++i) {
    if (auto child = ChildProcess::start(this_program, {compiler_flag, device.id}, theirs))
      children.push_back(std::move(*child));
  }
  theirs = {};

  std::int64_t sent = 0;
  for (std::int64_t done = 0; done < std::ssize(jobs); ++done) {
    progress(done, std::ssize(jobs));
    for (; sent < std::min<std::int64_t>(done + count, std::ssize(jobs)); ++sent) {
      Json job = problem_json(jobs[sent].operation);
      job["candidate"] = jobs[sent].candidate;
      const std::string text = dump_json(job);
      send(ours.get(), text.data(), std::min(text.size(), longest_job), MSG_NOSIGNAL);
    }
    if (sent == std::ssize(jobs)) shutdown(ours.get(), SHUT_WR);
    if (std::array<std::byte, 1> reply{}; ours.read_some(reply) <= 0) break;
  }
  shutdown(ours.get(), SHUT_RDWR);
  for (ChildProcess& child : children) child.wait();
}

void serve_compile_jobs(const std::string& device) {
  Devices devices({.probe = probe_in_child});
  Session session(devices.find(device));
  std::string text(longest_job, '\0');
  for (ssize_t size = 0; (size = recv(STDIN_FILENO, text.data(), text.size(), 0)) > 0;) {
    try {
      run_on_zeros(session, Json::parse(text.substr(0, size)));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the real run meets it again, and
                                       // reports it.
    }
    send(STDIN_FILENO, "", 1, MSG_NOSIGNAL);
  }
}

}  // namespace tensorop
