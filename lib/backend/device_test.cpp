#include "backend/device.hpp"

#include <doctest/doctest.h>

#include <array>
#include <cstring>
#include <fstream>
#include <numeric>

#include "testing/support/test_folder.hpp"

namespace tensorop {
namespace {

std::vector<Api> built_apis() {
  return {
#ifdef TENSOROP_OPENCL
      Api::cl,
#endif
#ifdef TENSOROP_GLES
      Api::gles,
#endif
#ifdef TENSOROP_VULKAN
      Api::vk,
#endif
  };
}

std::unique_ptr<Device> open_device(Api api, const ProgramStore& store) {
  Discovery found = discover(api, store);
  REQUIRE_MESSAGE(!found.devices.empty(), found.why_none);
  found.devices.front()->start();
  return std::move(found.devices.front());
}

// Replaces `map` with a kernel that writes `expression` for each group; it stands on line 3.
void write_kernels(const std::filesystem::path& folder, const std::string& expression) {
  std::ofstream(folder / "map.inc")
      << "#include \"output.inc\"\nINLINE void work(CONTEXT int id, int item) {\n"
      << "uint value = to_uint(" << expression << ");\n"
      << "if (id < ARGUMENT(0)) store_chunk(PASS id, word_chunk(value)); }\n";
}

Kernel test_kernel() {
  return {"map", R"(#define ARGUMENT_COUNT 4
#define OUTPUT_BYTES 4
#define OUTPUT_CHUNK 4
#define ENTRY map
#define BUFFER_COUNT 1
#define BUFFERS(READ, WRITE) WRITE(0, Block0, uint, output)
#define LOCAL_ARRAYS(ARRAY)
)",
          1};
}

std::vector<int> run_groups(Device& device, int groups) {
  std::vector<int> result(groups);
  const auto buffer = device.allocate(std::int64_t{4} * groups);
  Program& program = device.program(test_kernel());
  device.start_timer(1);
  program.launch(std::array{buffer.get()}, {groups, 0, 0, 0}, {0, groups});
  device.finish();
  buffer->read(0, std::as_writable_bytes(std::span(result)));
  return result;
}

}  // namespace

TEST_CASE("a launch reaches every group of a grid longer than one axis may be") {
  const TestFolder folder;
  write_kernels(folder.path(), "id");
  std::vector<int> expected(140000);
  std::iota(expected.begin(), expected.end(), 0);
  for (const Api api : built_apis()) {
    const auto device = open_device(api, {KernelSources(folder.path()), ProgramCache()});
    CHECK((run_groups(*device, 140000) == expected));
  }
}

TEST_CASE("data comes back from a view as it went in, by every way") {
  for (const Api api : built_apis()) {
    const auto device = open_device(api, {KernelSources(), ProgramCache()});
    std::vector<int> sent(3 << 20);
    std::iota(sent.begin(), sent.end(), 0);
    const std::span<const std::byte> bytes = std::as_bytes(std::span(sent));
    const auto whole = device->allocate(view_alignment + std::ssize(bytes));
    const auto part = whole->view(view_alignment, std::ssize(bytes));
    const auto copy = device->allocate(std::ssize(bytes));
    part->write(0, bytes);
    copy->copy_from(*part, std::ssize(bytes));
    const std::span<std::byte> staged = device->staging(std::ssize(bytes));
    copy->read(0, staged);
    CHECK(std::memcmp(staged.data(), bytes.data(), bytes.size()) == 0);
    whole->write(view_alignment, staged.subspan(4, 4));
    part->map(4, Buffer::Access::update,
              [](std::span<std::byte> first) { CHECK(static_cast<int>(first[0]) == 1); });
  }
}

TEST_CASE("a compile error names the edited file and its line") {
  const TestFolder folder;
  write_kernels(folder.path(), "misspelt");
  for (const Api api : built_apis()) {
    const auto device = open_device(api, {KernelSources(folder.path()), ProgramCache()});
    const auto file = folder.path() / "map.inc";
    try {
      device->program(test_kernel());
      FAIL("it compiled");
    } catch (const Error& error) {
      CHECK(error.code() == ExitCode::bad_input);
      CHECK_MESSAGE(std::string(error.what()).find(file.string() + ":3") != std::string::npos,
                    std::string(error.what()));
    }
  }
}

TEST_CASE("a cached program is used, and rebuilt when its source changes or the driver refuses it") {
  for (const Api api : built_apis()) {
    const TestFolder folder;
    write_kernels(folder.path(), "id + 5");
    const ProgramStore store{KernelSources(folder.path()), ProgramCache(folder.path() / "cache")};
    const auto run = [&] { return run_groups(*open_device(api, store), 4).back(); };
    CHECK(run() == 8);
    const auto entry = std::filesystem::directory_iterator(folder.path() / "cache")->path();
    const auto written = std::filesystem::last_write_time(entry);
    CHECK(run() == 8);
    CHECK((std::filesystem::last_write_time(entry) == written));

    const std::string nonsense(256, 'x');
    std::vector<std::string> keys;
    for (const auto& file : std::filesystem::directory_iterator(folder.path() / "cache"))
      keys.push_back(file.path().filename());
    for (const std::string& key : keys) store.cache.store(key, nonsense);
    CHECK(run() == 8);
    for (const std::string& key : keys) CHECK(store.cache.load(key).value() != nonsense);

    write_kernels(folder.path(), "id + 6");
    CHECK(run() == 9);
  }
}

TEST_CASE("a kernel folder with no kernel in it is refused") {
  const TestFolder folder;
  CHECK_THROWS_AS(KernelSources(folder.path()), Error);
  CHECK_THROWS_AS(KernelSources(folder.path() / "missing"), Error);
}

}  // namespace tensorop
