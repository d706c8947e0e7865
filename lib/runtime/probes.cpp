#include "runtime/probes.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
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
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return {errno_text(), false};
  const Descriptor ours(ends[0]);
  const pid_t child = start_child(program, words, Descriptor(ends[1]));
  if (child == 0) return {"its process did not start", false};

  // Waits are counted, since a clock runs on while both processes are suspended.
  constexpr int wait_ms = 50;
  std::string said;
  bool has_ended = false;
  for (int waited = 0; waited < timeout_ms && !has_ended && std::ranges::count(said, '\n') < 2;) {
    if (pollfd answer{ours.get(), POLLIN, 0}; poll(&answer, 1, wait_ms) <= 0) {
      waited += wait_ms;
      continue;
    }
    std::array<char, 512> part{};
    const std::ptrdiff_t size = ours.read_some(std::as_writable_bytes(std::span(part)));
    has_ended = size <= 0;
    if (!has_ended) said.append(part.data(), size);
  }
  end_child(child);

  const std::size_t first = said.find('\n');
  if (first == std::string::npos)
    return {"a second process could not use the device; try `tensorop devices --probe`", false};
  const std::size_t second = said.find('\n', first + 1);
  if (second == std::string::npos) return {has_ended ? "it crashed" : "it hung"};
  const std::string verdict = said.substr(first + 1, second - first - 1);
  return {verdict == probe_passed ? "" : verdict};
}

}  // namespace tensorop
