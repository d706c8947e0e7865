#include "harness/cases/tuning_store.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "harness/cases/released_names.hpp"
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
  return fmt::format("{} | {} | {}", name_of(device.api), device.name, device.driver);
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

/// The first input's shape, or null where there is no input.
Json first_shape(const Operation& operation) {
  return operation.inputs.empty() ? Json() : Json(operation.inputs.front().shape);
}

Json first_shape(const Json& entry) {
  return entry.at("inputs").empty() ? Json() : entry.at("inputs").at(0).at("shape");
}

/// Null where there is none. Damaged entries are passed over.
Json* entry_for(Json& entries, const Operation& operation) {
  if (!entries.is_array()) return nullptr;
  const std::string key = problem_key(operation);
  for (Json& entry : entries) {
    try {
      // Comparing a shape first spares most entries being configured.
      if (first_shape(entry) == first_shape(operation) && entry.at("tuning").is_string() &&
          stored_problem_key(entry) == key) {
        return &entry;
      }
    } catch (const Json::exception&) {
      continue;
    }
  }
  return nullptr;
}

}  // namespace

/// The file as it was last read. Entries are grouped by device and first shape, and a group is configured
/// only once it is asked for, so that neither one lookup nor many cost much.
class TuningStore::Index {
 public:
  std::string find(const std::filesystem::path& file, const DeviceInfo& device, const Operation& operation) {
    const std::scoped_lock lock(mutex_);
    if (const std::optional<FileVersion> now = version_of(file); now != read_) {
      read_ = now;
      load(file);
    }
    if (groups_.empty()) return "";
    const auto group = groups_.find({device_key(device), dump_json(first_shape(operation))});
    if (group == groups_.end()) return "";
    auto& [unconfigured, tunings] = group->second;
    for (const Json& entry : std::exchange(unconfigured, {})) {
      try {
        if (const auto key = stored_problem_key(entry))
          tunings.try_emplace(*key, with_current_names(entry.at("tuning").get<std::string>()));
      } catch (const Json::exception&) {
        continue;
      }
    }
    const auto found = tunings.find(problem_key(operation));
    return found == tunings.end() ? "" : found->second;
  }

  /// Two writes in one tick of the clock can leave the same FileVersion.
  void forget() {
    const std::scoped_lock lock(mutex_);
    read_.reset();
    groups_.clear();
  }

 private:
  struct Group {
    std::vector<Json> unconfigured;
    std::map<std::string, std::string> tunings;  ///< By problem_key.
  };

  void load(const std::filesystem::path& file) {
    groups_.clear();
    Json devices = read_devices(file);
    for (const auto& item : devices.items()) {
      if (!item.value().is_array()) continue;
      for (Json& entry : item.value()) {
        try {
          Group& group = groups_[{item.key(), dump_json(first_shape(entry))}];
          group.unconfigured.push_back(std::move(entry));
        } catch (const Json::exception&) {
          continue;
        }
      }
    }
  }

  std::mutex mutex_;
  std::optional<FileVersion> read_;
  std::map<std::pair<std::string, std::string>, Group> groups_;
};

TuningStore::TuningStore(const std::filesystem::path& folder) {
  if (folder.empty()) return;
  file_ = folder / fmt::format("tuning-v{}.json", version);
  index_ = std::make_shared<Index>();
}

std::string TuningStore::find(const DeviceInfo& device, const Operation& operation) const {
  return index_ ? index_->find(file_, device, operation) : "";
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
  index_->forget();
}

}  // namespace tensorop
