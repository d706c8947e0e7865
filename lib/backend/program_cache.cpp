#include "backend/program_cache.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <fstream>
#include <sstream>

#include "io/files/output_file.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

std::string digest(std::string_view data) {
  const XXH128_hash_t hash = XXH3_128bits(data.data(), data.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

// With the key in it, so that an entry copied over another is caught too.
std::string header(const std::string& key, std::string_view binary) {
  return fmt::format("tensorop program {} {}\n", key, digest(binary));
}

}  // namespace

std::string ProgramCache::key(const DeviceInfo& device, std::string_view options, std::string_view source) {
  return digest(
      fmt::format("{}\n{}\n{}\n{}\n{}", name_of(device.api), device.name, device.driver, options, source));
}

std::optional<std::string> ProgramCache::load(const std::string& key) const {
  if (!enabled()) return std::nullopt;
  std::ostringstream stream;
  stream << std::ifstream(folder_ / key, std::ios::binary).rdbuf();
  const std::string entry = stream.str();
  const std::size_t start = entry.find('\n') + 1;
  std::string binary = entry.substr(start);
  if (entry.substr(0, start) != header(key, binary)) return std::nullopt;
  return binary;
}

ProgramLock ProgramCache::lock(const std::string& key) const {
  if (!enabled()) return {};
  std::error_code failure;
  std::filesystem::create_directories(folder_, failure);
  return {folder_, key};
}

void ProgramCache::store(const std::string& key, std::string_view binary) const {
  if (!enabled() || binary.empty()) return;
  std::error_code failure;
  std::filesystem::create_directories(folder_, failure);
  try {
    write_file(folder_ / key, header(key, binary).append(binary));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next run compiles again.
  }
}

}  // namespace tensorop
