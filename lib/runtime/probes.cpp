#include "runtime/probes.hpp"

#include <future>

#include "io/files/child_process.hpp"

namespace tensorop {

std::string Probes::key_of(FastPath path) const {
  // To be raised when a kernel comes to ask more of the driver, or less.
  constexpr int probes_version = 1;
  return ProgramCache::key(device_, fmt::format("probe {}", probes_version), name_of(path));
}

std::optional<std::string> Probes::stored_fault(FastPath path) const {
  const std::optional<std::string> entry = cache_.load(key_of(path));
  return entry == probe_passed ? "" : entry;
}

std::string Probes::run(FastPath path) const {
  // A model's programs are compiled by several processes, which all ask at once.
  const ProgramLock lock = cache_.lock(key_of(path));
  if (const auto fault = stored_fault(path)) return *fault;
  const ProbeResult result = probe_(device_, path);
  if (result.lasts) cache_.store(key_of(path), result.fault.empty() ? probe_passed : result.fault);
  return result.fault;
}

void Probes::require(FastPath path, const std::function<void()>& meanwhile) {
  if (!faults_.contains(path)) {
    std::optional<std::string> fault = stored_fault(path);
    if (!fault) {
      std::future<std::string> running = std::async(std::launch::async, [&] { return run(path); });
      meanwhile();
      fault = running.get();
    }
    faults_[path] = *fault;
  }
  if (!faults_[path].empty()) throw FailedProbe(path, faults_[path]);
}

ProbeResult probe_in_child(const DeviceInfo& device, FastPath path) {
  constexpr int timeout_ms = 60'000;
  return await_probe(this_program, {probe_flag, device.id, std::string(name_of(path))}, timeout_ms);
}

ProbeResult await_probe(const std::string& program, const std::vector<std::string>& words, int timeout_ms) {
  std::optional<ChildProcess> child = ChildProcess::start(program, words);
  if (!child) return {"its process did not start", false};
  // It says when it has the device, and then its verdict.
  if (!child->read_line(timeout_ms / 1e3))
    return {"a second process could not use the device; try `tensorop devices --probe`", false};
  const std::optional<std::string> verdict = child->read_line(timeout_ms / 1e3);
  if (!verdict) return {child->has_timed_out() ? "it hung" : "it crashed"};
  return {*verdict == probe_passed ? "" : *verdict};
}

}  // namespace tensorop
