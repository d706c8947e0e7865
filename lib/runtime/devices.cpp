#include "runtime/devices.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>
#include <map>
#include <optional>

#include "backend/cache_folder.hpp"
#include "backend/device.hpp"
#include "backend/gpu_kinds.hpp"
#include "runtime/memory.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

struct DeviceClass {
  Api api;
  bool gpu;
};

constexpr std::array<DeviceClass, 6> preference{{{Api::cl, true},
                                                 {Api::gles, true},
                                                 {Api::vk, true},
                                                 {Api::cl, false},
                                                 {Api::gles, false},
                                                 {Api::vk, false}}};

Target reference_target(std::int64_t max_memory) {
  return {{"ref",
           Api::ref,
           "host reference",
           "built in",
           {.int64 = true, .float64 = true, .gpu = false},
           true,
           max_memory}};
}

std::int64_t wanted_dispatch_work(const Features& features) {
  const char* text = std::getenv("TENSOROP_DISPATCH_WORK");
  if (text == nullptr || *text == '\0') return features.dispatch_work;
  const std::optional<double> work = parse_number<double>(text);
  const bool is_count = work && (*work == 0 || (*work >= 1 && *work <= 1e18));
  if (!is_count) {
    throw bad_input(
        "TENSOROP_DISPATCH_WORK is '{}'; wanted a count of operations, such as 1e8, or 0 for no bound",
        printable(text));
  }
  return static_cast<std::int64_t>(*work);
}

const Target& best_of(const std::vector<Target>& targets) {
  const auto gpu = std::ranges::find_if(targets, [](const Target& target) { return target.info.gpu(); });
  return gpu == targets.end() ? targets.front() : *gpu;
}

std::string listed(const ApiReport& report) {
  if (report.targets.empty()) return fmt::format("no {} device: {}", name_of(report.api), report.why_none);
  std::vector<std::string> entries;
  for (const Target& target : report.targets) {
    entries.push_back(fmt::format("{} ({})", target.info.id, target.info.name));
  }
  return fmt::format("{}", fmt::join(entries, ", "));
}

}  // namespace

struct Devices::State {
  bool require_gpu;
  std::int64_t max_memory;
  ProgramStore store;
  std::vector<std::unique_ptr<Device>> devices;
  std::map<Api, ApiReport> reports;
  decltype(DeviceOptions::report_unused) report_unused;
  Probe probe;

  const ApiReport& report(Api api) {
    const auto [entry, is_new] = reports.try_emplace(api, ApiReport{api});
    ApiReport& found = entry->second;
    if (!is_new) return found;
    if (api == Api::ref) {
      found.targets = {reference_target(max_memory)};
      return found;
    }
    Discovery discovery = discover(api, store);
    found.why_none = discovery.why_none;
    for (auto& device : discovery.devices) {
      found.targets.push_back({device->info(), device.get()});
      found.targets.back().info.max_memory = max_memory;
      if (probe) found.targets.back().probes = std::make_shared<Probes>(device->info(), store.cache, probe);
      Features& features = found.targets.back().info.features;
      if (store.sources.prefers_general_gemm("gemm_wgmma")) features.wgmma = false;
      if (store.sources.prefers_general_gemm("gemm_cpu")) features.simd_bytes = 0;
      features.dispatch_work = wanted_dispatch_work(features);
      devices.push_back(std::move(device));
    }
    return found;
  }

  Error none_found(std::string_view what) {
    return unsupported("there is no {}. Found: {}; {}; {}", what, listed(report(Api::cl)),
                       listed(report(Api::gles)), listed(report(Api::vk)));
  }

  Error none_usable() {
    return none_found(require_gpu ? "GPU, and --require-gpu asks for one"
                                  : "OpenCL, OpenGL ES or Vulkan device");
  }

  Target named(const std::string& name) {
    const std::string folded = fold_name(name);
    for (const Api api : all_apis) {
      if (folded.substr(0, folded.find(':')) != name_of(api)) continue;
      const ApiReport& found = report(api);
      if (found.targets.empty()) throw unsupported("there is {}", listed(found));
      if (folded == name_of(api)) return best_of(found.targets);
      for (const Target& target : found.targets) {
        if (target.info.id == folded) return target;
      }
      throw unsupported("there is no device {}. Found: {}", name, listed(found));
    }
    for (const Api api : {Api::cl, Api::gles, Api::vk}) {
      std::vector<Target> matches = report(api).targets;
      std::erase_if(matches, [&](const Target& target) {
        return fold_name(target.info.name + " " + target.info.driver).find(folded) == std::string::npos;
      });
      if (!matches.empty()) return best_of(matches);
    }
    throw none_found(fmt::format("device whose name has \"{}\"", name));
  }

  std::vector<Target> every_target() {
    std::vector<Target> targets;
    for (const Api api : all_apis) {
      if (api == Api::ref && targets.empty()) throw none_usable();
      for (const Target& target : report(api).targets) {
        if (target.info.gpu() || !require_gpu) targets.push_back(target);
      }
    }
    return targets;
  }

  // The first device in order of preference that starts, and that `check` does not throw for.
  template <typename Check>
  Target first_able(const Check& check, ReferenceFallback fallback) {
    std::optional<Error> first_failure;
    for (const DeviceClass& wanted : preference) {
      if (require_gpu && !wanted.gpu) break;
      // Its drivers take long to load, only for another API's software device to be chosen.
      if (wanted.api == Api::vk && wanted.gpu && !require_gpu && !may_have_gpu()) continue;
      for (const Target& target : report(wanted.api).targets) {
        if (target.info.gpu() != wanted.gpu) continue;
        try {
          check(target);
          target.device->start();
          return target;
        } catch (const Error& error) {
          if (!first_failure) first_failure = error;
        }
      }
    }
    if (fallback == ReferenceFallback::allowed && !require_gpu) return reference_target(max_memory);
    throw first_failure ? Error(*first_failure) : none_usable();
  }
};

Devices::Devices(DeviceOptions options) {
  const std::filesystem::path cache = options.use_cache ? cache_folder() : "";
  ProgramStore store{KernelSources(std::move(options.kernel_dir), std::move(options.dump_dir)),
                     ProgramCache(cache.empty() ? cache : cache / "programs")};
  state_ = std::make_unique<State>(State{options.require_gpu,
                                         options.max_memory.value_or(default_max_memory()),
                                         std::move(store),
                                         {},
                                         {},
                                         std::move(options.report_unused),
                                         std::move(options.probe)});
}

Devices::~Devices() {
  // After an error, files are unused only because the work was cut short.
  if (!state_->report_unused || std::uncaught_exceptions() > 0) return;
  const std::vector<std::filesystem::path> unused = state_->store.sources.unused_files();
  if (!unused.empty()) state_->report_unused(unused);
}

const ApiReport& Devices::report(Api api) {
  return state_->report(api);
}

Target Devices::find(const std::string& name) {
  if (name.empty())
    throw bad_input("the device's name is empty; wanted cl, gles, vk, ref, auto, an id or part of a name");
  if (name == "all") throw bad_input("only test and bench take the device `all`; name one device");
  if (name == "auto") return state_->first_able([](const Target&) {}, ReferenceFallback::forbidden);
  Target target = state_->named(name);
  if (state_->require_gpu && !target.info.gpu()) {
    throw unsupported("{} ({}) is not a GPU, and --require-gpu asks for one", target.info.id,
                      target.info.name);
  }
  return target;
}

std::vector<Target> Devices::find_all(std::span<const std::string> names) {
  std::vector<Target> targets;
  for (const std::string& name : names) {
    for (const Target& target : name == "all" ? state_->every_target() : std::vector{find(name)}) {
      const auto same = [&](const Target& other) { return other.info.id == target.info.id; };
      if (std::ranges::none_of(targets, same)) targets.push_back(target);
    }
  }
  return targets;
}

Target Devices::first_able(const std::function<void(const DeviceInfo&)>& check, ReferenceFallback fallback) {
  return state_->first_able([&](const Target& target) { check(target.info); }, fallback);
}

}  // namespace tensorop
