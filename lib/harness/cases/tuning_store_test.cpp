#include "harness/cases/tuning_store.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <future>

#include "harness/cases/request.hpp"
#include "io/files/output_file.hpp"
#include "testing/support/test_folder.hpp"

namespace tensorop {
namespace {

Operation copy_of(int elements) {
  return open_request({"copy", {}, {fmt::format("rand:f32:{}", elements)}}).operation;
}

TEST_CASE("stored tuning") {
  const TestFolder folder;
  const TuningStore store(folder.path() / "tuning");
  const DeviceInfo device{"cl:0", Api::cl, "A GPU", "1.0"};
  store.store(device, copy_of(100), "wide");

  SUBCASE("belongs to one device, driver and problem") {
    CHECK(store.find({"cl:3", Api::cl, "A GPU", "1.0"}, copy_of(100)) == "wide");
    CHECK(store.find({"cl:0", Api::cl, "A GPU", "1.1"}, copy_of(100)).empty());
    CHECK(store.find({"gles:0", Api::gles, "A GPU", "1.0"}, copy_of(100)).empty());
    CHECK(store.find(device, copy_of(101)).empty());
  }
  SUBCASE("outlives a parameter that is added or moved") {
    write_file(store.file().string(), R"({"version": 1, "devices": {"cl | A GPU | 1.0": [{"op": "max_pool",
      "params": {"strides": [2], "kernel_shape": [3]}, "inputs": [{"dtype": "f32", "shape": [9]}], "tuning": "old"}]}})");
    const Operation pool =
        open_request(request_from_words("max_pool rand:f32:9 kernel_shape=[3] strides=2", 1)).operation;
    CHECK(store.find(device, pool) == "old");
    store.store(device, pool, "new");
    CHECK(store.find(device, pool) == "new");
  }
  SUBCASE("is rebuilt when damaged") {
    for (
        const char* damage :
        {"", "{\"version\": 1, \"dev", "[]", R"({"version": 1, "devices": {"cl | A GPU | 1.0": 3}})",
         R"({"version": 1, "devices": {"cl | A GPU | 1.0": [3, {"inputs": [{"shape": [100]}], "tuning": "a"}]}})"}) {
      write_file(store.file().string(), damage);
      CHECK(store.find(device, copy_of(100)).empty());
      store.store(device, copy_of(100), "narrow");
      CHECK(store.find(device, copy_of(100)) == "narrow");
    }
  }
  SUBCASE("loses nothing to writers that run at once") {
    std::vector<std::future<void>> writers;
    for (int i = 0; i < 16; ++i) {
      writers.push_back(std::async(
          std::launch::async, [&, copy = copy_of(i), i] { store.store(device, copy, std::to_string(i)); }));
    }
    for (auto& writer : writers) writer.get();
    for (int i = 0; i < 16; ++i) CHECK(store.find(device, copy_of(i)) == std::to_string(i));
  }
}

}  // namespace
}  // namespace tensorop
