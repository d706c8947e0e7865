#include "backend/program_cache.hpp"

#include <doctest/doctest.h>

#include <fstream>
#include <future>
#include <vector>

#include "testing/support/test_folder.hpp"

namespace tensorop {

TEST_CASE("a program's key depends on its source, options, device and driver") {
  const DeviceInfo device{"cl:0", Api::cl, "card", "1.0"};
  const std::string key = ProgramCache::key(device, "-a", "source");
  CHECK(key == ProgramCache::key({"cl:1", Api::cl, "card", "1.0"}, "-a", "source"));
  CHECK(key != ProgramCache::key(device, "-a", "other source"));
  CHECK(key != ProgramCache::key(device, "-b", "source"));
  CHECK(key != ProgramCache::key({"cl:0", Api::cl, "other card", "1.0"}, "-a", "source"));
  CHECK(key != ProgramCache::key({"cl:0", Api::cl, "card", "1.1"}, "-a", "source"));
}

TEST_CASE("the program cache gives back what it was given, and nothing that is damaged") {
  const TestFolder folder;
  const ProgramCache cache(folder.path() / "programs");
  const auto entry = folder.path() / "programs" / "key";
  const std::string binary("line\nzero\0end", 13);
  CHECK_FALSE(cache.load("key"));
  cache.store("key", binary);
  REQUIRE(cache.load("key") == binary);

  SUBCASE("cut short") {
    std::filesystem::resize_file(entry, std::filesystem::file_size(entry) - 1);
  }
  SUBCASE("emptied") {
    std::filesystem::resize_file(entry, 0);
  }
  SUBCASE("one byte changed") {
    std::fstream(entry).seekp(-2, std::ios::end).put('x');
  }
  SUBCASE("replaced by another entry") {
    cache.store("other", "other binary");
    std::filesystem::rename(entry.parent_path() / "other", entry);
  }
  CHECK_FALSE(cache.load("key"));
  cache.store("key", binary);
  CHECK(cache.load("key") == binary);
}

TEST_CASE("readers of the program cache see whole entries while others write") {
  const TestFolder folder;
  const ProgramCache cache(folder.path());
  cache.store("key", std::string(100000, 'a'));
  std::vector<std::future<int>> workers;
  for (const char letter : {'a', 'b', 'c', 'd'}) {
    workers.push_back(std::async(std::launch::async, [&cache, letter] {
      int broken = 0;
      for (int round = 0; round < 50; ++round) {
        cache.store("key", std::string(100000, letter));
        const std::string seen = cache.load("key").value_or("?");
        broken += seen == std::string(100000, seen[0]) ? 0 : 1;
      }
      return broken;
    }));
  }
  for (auto& worker : workers) CHECK(worker.get() == 0);
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("a program cache that cannot be written is only a miss") {
  const TestFolder folder;
  std::ofstream(folder.path() / "file") << "in the way";
  const ProgramCache cache(folder.path() / "file" / "programs");
  cache.store("key", "binary");
  CHECK_FALSE(cache.load("key"));
}

}  // namespace tensorop
