#include "harness/cases/input_guard.hpp"

#include <map>

#include "io/data_files.hpp"
#include "io/files/file_identity.hpp"

namespace tensorop {

namespace fs = std::filesystem;

fs::path destination_of(const fs::path& golden) {
  fs::path place;
  // Part by part, since a link may follow a folder that is still missing.
  for (const fs::path& part : fs::absolute(golden)) {
    std::error_code error;
    place = fs::weakly_canonical(place / part, error);
    if (error) return golden;
  }
  return place;
}

void mark_expected_inputs(std::span<Case> cases) {
  struct Readers {
    std::size_t first_case = 0;
    std::set<fs::path> paths;
  };
  const auto spelling = [](const fs::path& file) { return fs::absolute(file).lexically_normal(); };

  std::map<FileId, Readers> read;
  for (std::size_t number = 0; number < cases.size(); ++number) {
    std::vector<fs::path> files = files_named(cases[number].request);
    files.push_back(cases[number].file);
    for (const fs::path& file : files) {
      const auto version = version_of(file);
      if (!version) continue;
      const auto [readers, is_new] = read.try_emplace(version->id, Readers{number});
      readers->second.paths.insert(spelling(file));
      if (!is_new) continue;
      // With no path, since no case's golden is a link in a chain to these.
      for (const fs::path& data : data_files_of(file)) {
        if (const auto its = version_of(data)) read.try_emplace(its->id, Readers{number});
      }
    }
  }
  for (std::size_t number = 0; number < cases.size(); ++number) {
    Case& test = cases[number];
    for (std::size_t output = 0; output < test.expect.size(); ++output) {
      const fs::path golden = test.request.folder / test.expect[output];
      const auto version = version_of(destination_of(golden));
      const auto readers = version ? read.find(version->id) : read.end();
      if (readers == read.end()) continue;
      if (readers->second.first_case <= number || !readers->second.paths.contains(spelling(golden)))
        test.expected_inputs.insert(output);
    }
  }
}

}  // namespace tensorop
