#include <doctest/doctest.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "io/archive_cache.hpp"
#include "io/files/mapped_tensors.hpp"
#include "io/source.hpp"
#include "io/tensor_output.hpp"
#include "io/text/json_text.hpp"
#include "io/text/plain_text.hpp"
#include "tensor/text.hpp"
#include "testing/support/test_folder.hpp"

namespace tensorop {
namespace {

using namespace std::string_literals;
using Numbers = std::vector<double>;

Numbers numbers_in(const Tensor& tensor) {
  Numbers numbers;
  for (std::int64_t i = 0; i < tensor.elements(); ++i) numbers.push_back(tensor.value(i));
  return numbers;
}

struct Files {
  std::string write(const char* name, const std::string& bytes) const {
    std::ofstream(folder.path() / name, std::ios::binary) << bytes;
    return folder.path() / name;
  }

  [[nodiscard]] std::string npy(const std::string& header, const std::string& data) const {
    return write("x.npy", "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + data);
  }

  [[nodiscard]] std::string safetensors(const std::string& header, const std::string& data) const {
    return write("x.safetensors", static_cast<char>(header.size()) + std::string(7, '\0') + header + data);
  }

  TestFolder folder;
};

TEST_CASE_FIXTURE(Files, "a big-endian Fortran array is read in C order, whole or in part") {
  const TensorSource source = open_source(
      npy("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n", "\0\1\0\4\0\2\0\5\0\3\xff\xfa"s));
  CHECK(source.info == TensorInfo{DType::i16, {2, 3}});
  CHECK(numbers_in(source.load()) == Numbers{1, 2, 3, 4, 5, -6});
  Spool on_disk(0);
  CHECK(numbers_in(open_reader(source, on_disk).read({2, 3})) == Numbers{3, 4, 5});
}

TEST_CASE_FIXTURE(Files, "a header that promises more than its file holds is refused") {
  CHECK_THROWS_AS(open_source(npy("{'descr': '|u1', 'fortran_order': False, 'shape': (4,), }\n", "abc")),
                  Error);
  CHECK_THROWS_AS(open_source(safetensors(R"({"a":{"dtype":"U8","shape":[4],"data_offsets":[0,4]}})", "abc")),
                  Error);
}

TEST_CASE_FIXTURE(Files, "an archive's index is parsed once, and again when the file changes") {
  ArchiveCache archives;
  const std::string path = safetensors(R"({"a":{"dtype":"U8","shape":[1],"data_offsets":[0,1]},)"
                                       R"("b":{"dtype":"I8","shape":[2],"data_offsets":[1,3]}})",
                                       "\7\1\xff");
  const auto member = [&](const char* key) {
    return numbers_in(open_source(path + key, {.archives = &archives}).load());
  };
  CHECK(member(":a") == Numbers{7});
  const auto first = archives.find(path, *version_of(path));
  REQUIRE(first != nullptr);
  CHECK(member(":b") == Numbers{1, -1});
  CHECK(archives.find(path, *version_of(path)) == first);
  REQUIRE(safetensors(R"({"a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]}})", "\5\6") == path);
  CHECK(member(":a") == Numbers{5, 6});
}

TEST_CASE("an inline tensor of any size is read in part") {
  Spool none(0);
  const TensorReader filled =
      open_reader(open_source(R"({"dtype": "f16", "shape": [1000000000000], "data": [1.5]})"), none);
  CHECK(numbers_in(filled.read({999'999'999'998, 2})) == Numbers{1.5, 1.5});
  const TensorReader listed =
      open_reader(open_source(R"({"dtype": "i16", "shape": [3], "data": [1, -2, 3]})"), none);
  CHECK(numbers_in(listed.read({1, 2})) == Numbers{-2, 3});
}

TEST_CASE_FIXTURE(Files, "a saved tensor reads back, mapped too") {
  const Tensor drawn = open_source("rand:f32:33x70").load();
  const std::string path = folder.path() / "y.npy";
  save_tensor(path, drawn);
  Spool none(0);
  MappedTensors mapped(0);
  const Tensor read = mapped.view(open_reader(open_source(path), none));
  CHECK(read.info() == drawn.info());
  CHECK(numbers_in(read) == numbers_in(drawn));
}

TEST_CASE_FIXTURE(Files, "an output replaces its file only when it is committed") {
  const std::string path = write("y.txt", "old");
  const auto text = [&] { return std::string(std::istreambuf_iterator(std::ifstream(path).rdbuf()), {}); };
  OutputFile(path).write("abandoned");
  CHECK(text() == "old");
  OutputFile file(path);
  file.write("new");
  CHECK(text() == "old");
  file.commit();
  CHECK(text() == "new");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("a box is read and written without its gaps") {
  Tensor tensor(TensorInfo{DType::u8, {3, 4}});
  for (int i = 0; i < 12; ++i) tensor.set_bits(i, i);
  const auto store = memory_store(tensor);
  Tensor packed(TensorInfo{DType::u8, {4}});
  read_box(*store, box_in({3, 4}, 1, {1, 1}, {2, 2}), 0, packed.bytes());
  CHECK(numbers_in(packed) == Numbers{5, 6, 9, 10});
  write_box(*store, box_in({3, 4}, 1, {0, 2}, {2, 2}), 0, packed.bytes());
  CHECK(numbers_in(tensor) == Numbers{0, 1, 5, 6, 4, 5, 9, 10, 8, 9, 10, 11});
}

TEST_CASE("JSON may be UTF-16 in either order, or have UTF-8's mark") {
  const std::string wanted = "\u00e9\U0001f600";
  CHECK(parse_json("\xff\xfe\"\0\xe9\0\x3d\xd8\0\xde\"\0"s, "p").get<std::string>() == wanted);
  CHECK(parse_json("\xfe\xff\0\"\0\xe9\xd8\x3d\xde\0\0\""s, "p").get<std::string>() == wanted);
  CHECK(parse_json("\xef\xbb\xbf\"" + wanted + '"', "p").get<std::string>() == wanted);
  CHECK_THROWS_WITH(parse_json("\xff\xfe\"\0\0\xde\"\0"s, "p"), "p is not valid UTF-16 from byte 4 on");
}

TEST_CASE("users' text is made harmless for terminals, XML and spreadsheets") {
  CHECK(without_controls("a\x1b[2J\u009b\n\t\u00e9") == "a\\x1b[2J\\u009b\n\t\u00e9");
  CHECK(xml_characters("\1\xff\uffff<") == "\\x01\ufffd\ufffd<");
  CHECK(csv_cell("=A1,\"x\"") == "\"'=A1,\"\"x\"\"\"");
  CHECK(csv_cell("-1.5") == "-1.5");
}

}  // namespace
}  // namespace tensorop
