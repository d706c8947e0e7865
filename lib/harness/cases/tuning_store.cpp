#include "harness/cases/tuning_store.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <nlohmann/json.hpp>

#include "harness/cases/stored_problem.hpp"
#include "io/files/descriptor.hpp"
#include "io/files/output_file.hpp"
#include "io/text/json_text.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

// It is part of the file's name too, so that releases which disagree leave each other's results alone.
constexpr int version = 1;

std::string device_key(const DeviceInfo& device) {
  return fmt::format("{} | {} | {}", name_of(device.backend), device.name, device.driver);
}

/// {device: [a problem_json with its "tuning", ...]}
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

/// Null where there is none. Damaged entries are passed over.
Json* entry_for(Json& entries, const Operation& operation) {
  if (!entries.is_array()) return nullptr;
  const std::string key = problem_key(operation);
  for (Json& entry : entries) {
    try {
      // Comparing a shape first spares most entries being configured.
      if (entry.at("inputs").at(0).at("shape") == operation.inputs.front().shape &&
          entry.at("tuning").is_string() && stored_problem_key(entry) == key) {
        return &entry;
      }
    } catch (const Json::exception&) {
      continue;
    }
  }
  return nullptr;
}

}  // namespace

TuningStore::TuningStore(const std::filesystem::path& folder) {
  if (!folder.empty()) file_ = folder / fmt::format("tuning-v{}.json", version);
}

std::string TuningStore::find(const DeviceInfo& device, const Operation& operation) const {
  Json devices = read_devices(file_);
  const Json* entry = entry_for(devices[device_key(device)], operation);
  return entry == nullptr ? "" : entry->at("tuning").get<std::string>();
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
  Json& entries = devices[device_key(device)];
  if (!entries.is_array()) entries = Json::array();
  Json* earlier = entry_for(entries, operation);
  Json& entry = earlier != nullptr ? *earlier : entries.emplace_back(problem_json(operation));
  entry["tuning"] = candidate;
  write_file(file_.string(), dump_json({{"version", version}, {"devices", devices}}, 1) + "\n");
}

}  // namespace tensorop
