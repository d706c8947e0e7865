#include "harness/tuning_store.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <nlohmann/json.hpp>

#include "io/descriptor.hpp"
#include "io/json_text.hpp"
#include "io/output_file.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

// It is part of the file's name too, so that releases which disagree leave each other's results alone.
constexpr int version = 1;

std::string device_key(const DeviceInfo& device) {
  return fmt::format("{} | {} | {}", name_of(device.backend), device.name, device.driver);
}

/// {device: {problem: candidate}}
Json read_devices(const std::filesystem::path& file) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) return Json::object();
  try {
    Json all = read_json_file(file);
    const bool usable = all.is_object() && all["version"] == version && all["devices"].is_object();
    return usable ? std::move(all["devices"]) : Json::object();
  } catch (const Error&) {
    return Json::object();
  }
}

}  // namespace

std::string problem_key(const Operation& operation) {
  std::string key = operation.name + " " + dump_json(*operation.params);
  for (const TensorInfo& input : operation.inputs) key += " " + describe(input);
  key += " ->";
  for (const TensorInfo& output : operation.outputs) key += " " + describe(output);
  return key;
}

TuningStore::TuningStore(const std::filesystem::path& folder) {
  if (!folder.empty()) file_ = folder / fmt::format("tuning-v{}.json", version);
}

std::string TuningStore::find(const DeviceInfo& device, const Operation& operation) const {
  Json devices = read_devices(file_);
  Json& problems = devices[device_key(device)];
  if (!problems.is_object()) return "";
  const Json& candidate = problems[problem_key(operation)];
  return candidate.is_string() ? candidate.get<std::string>() : "";
}

void TuningStore::store(const DeviceInfo& device, const Operation& operation,
                        const std::string& candidate) const {
  if (file_.empty()) throw system_failure("there is no folder for tuning results; set XDG_CACHE_HOME");
  std::error_code reported_by_open;
  std::filesystem::create_directories(file_.parent_path(), reported_by_open);
  // Readers need no lock, since the file is replaced whole. Writers take turns, or one's entry would be lost.
  const Descriptor lock(open((file_.string() + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!lock || flock(lock.get(), LOCK_EX) != 0) {
    throw system_failure("cannot write {}: {}", file_.string(), errno_text());
  }
  Json devices = read_devices(file_);
  Json& problems = devices[device_key(device)];
  if (!problems.is_object()) problems = Json::object();
  problems[problem_key(operation)] = candidate;
  write_file(file_.string(), dump_json({{"version", version}, {"devices", devices}}, 1) + "\n");
}

}  // namespace tensorop
