#include "tests/test_shell.hpp"

namespace tensorop {
namespace {

constexpr const char* suite = R"({"cases": [
  {"name": "pool, \"small\"", "op": "max_pool", "params": {"kernel_shape": 2}, "inputs": ["rand:f32:1x2x8x8"]},
  {"name": "difference", "op": "absdiff", "inputs": ["rand:u8:100000", "rand:u8:100000"]}]})";

TEST_CASE("bench reports a suite as JSON, CSV and SVG") {
  const TestShell shell;
  shell.write("suite.json", suite);
  shell.expect("tensorop bench suite.json -d ref --json --csv out.csv --plot out.svg > out.json", 0);
  shell.numpy(R"(
import csv, xml.dom.minidom
rows = json.load(open("out.json"))["cases"]
fields = """name op params inputs sweep device status message kernels median_us min_us noise samples timer bytes
            flops gb_per_s copy_gb_per_s verified""".split()
assert len(rows) == 2 and all(row[field] is not None for row in rows for field in fields)
assert rows[1]["bytes"] == 300000 and rows[1]["verified"] is True
assert np.isclose(rows[1]["gb_per_s"], 300 / rows[1]["median_us"])
assert [line["name"] for line in csv.DictReader(open("out.csv"))] == ['pool, "small"', "difference"]
assert len(xml.dom.minidom.parse("out.svg").getElementsByTagName("rect")) == 4
)");
}

TEST_CASE_FIXTURE(TestShell, "products are measured against the nearer limit, and drawn in GFLOP/s") {
  write("suite.json", R"({"cases": [
    {"name": "square", "op": "mat_mul", "inputs": ["rand:f32:64x64", "rand:f32:64x64"]},
    {"name": "layer", "op": "conv", "inputs": ["rand:f32:1x8x9x9", "rand:f32:8x8x3x3"]},
    {"name": "moved", "op": "copy", "inputs": ["rand:f32:9999"]}]})");
  expect("tensorop bench suite.json -d ref --json --csv out.csv --plot out.svg > out.json", 0);
  numpy(R"(
import csv, xml.etree.ElementTree as xml
square, layer, moved = rows = json.load(open("out.json"))["cases"]
assert square["gemm_gflop_per_s"] == layer["gemm_gflop_per_s"] > 0 and moved["gemm_gflop_per_s"] is None
for row, line in zip(rows, csv.DictReader(open("out.csv"))):
    shares = row["gb_per_s"] / row["copy_gb_per_s"], row["gflop_per_s"] / (row["gemm_gflop_per_s"] or np.inf)
    assert np.isclose(row["of_limit"], max(shares)) and np.isclose(float(line["of_limit"]), max(shares))
chart = xml.parse("out.svg")
assert {"GFLOP/s", "operations a byte", 'layer (2)', "f32"} <= {element.text for element in chart.iter()}
assert sum(element.tag.endswith("circle") for element in chart.iter()) == 2
)");
  expect("tensorop bench suite.json -d ref --filter square", 0, {"f32 GEMM", "of limit"});
  expect("tensorop bench attention rand:f32:1x1x9x8{,,} -d ref", 0, {"f32 GEMM", "of limit"});
  expect("tensorop bench suite.json -d ref --filter moved --plot -", 0, {"of copy", ">GB/s<"});
}

TEST_CASE_FIXTURE(TestShell, "a sweep has a column of its own, whatever its name") {
  expect("tensorop bench copy 'rand:u8:{samples}' --sweep samples=123457 -d ref --csv -", 0,
         {",sweep.samples\n", ",123457\n"});
}

TEST_CASE("bench's chart is well-formed whatever a case is called") {
  const TestShell shell;
  shell.write("odd.json", R"({"cases": [{"name": "<a&\uffff", "op": "copy", "inputs": ["rand:u8:9"]}]})");
  shell.expect("tensorop bench odd.json -d ref --plot out.svg", 0);
  shell.numpy(R"(
import xml.etree.ElementTree as xml
assert "<a&\ufffd" in [element.text for element in xml.parse("out.svg").iter()]
)");
}

TEST_CASE("bench refuses mistakes before it times anything") {
  const TestShell shell;
  shell.write("suite.json", suite);
  shell.write("empty.json", R"({"cases": []})");
  shell.expect("tensorop bench max_pol rand:f32:4", 2, {"max_pool"});
  shell.expect("tensorop bench suite.json --filter none", 2, {"--filter"});
  shell.expect("tensorop bench suite.json --sweep K=1,2", 2, {"{K}"});
  shell.expect("tensorop bench suite.json --baseline empty.json", 2, {"empty.json"});
  shell.expect("tensorop bench suite.json --max-slowdown 5%", 2, {"--baseline"});
  shell.expect("tensorop bench suite.json --csv suite.json", 2, {"which this command reads"});
  shell.write("folder/suite.json", suite);
  shell.expect("tensorop bench folder -d ref --csv folder/suite.json", 2, {"which this command reads"});
  shell.expect("cmp suite.json folder/suite.json", 0);
}

TEST_CASE("bench exits with 1 against a baseline that nothing could match, and 0 against an easy one") {
  const TestShell shell;
  const auto against = [&](const char* microseconds) {
    shell.write("old.json", fmt::format(R"({{"cases": [{{"op": "copy", "params": {{}}, "median_us": {},
                                         "inputs": [{{"dtype": "u8", "shape": [1000000]}}]}}]}})",
                                        microseconds));
    return "tensorop bench copy rand:u8:1000000 -d ref --baseline old.json";
  };
  shell.expect(against("0.001"), 1, {"slower"});
  shell.expect(against("1e12"), 0, {"faster"});
}

TEST_CASE_FIXTURE(TestShell, "a gate names the rows that it cannot judge, and --strict fails on them") {
  const auto row = [](const char* name, int size, const char* more = R"("median_us": 1e9)") {
    return fmt::format(
        R"({{"name": "{}", "op": "copy", "params": {{}}, "inputs": [{{"dtype": "u8", "shape": [{}]}}], {}}})",
        name, size, more);
  };
  const auto gate = [&](const std::string& rows, const std::string& sizes, const std::string& said) {
    write("old.json", R"({"cases": [)" + rows + "]}");
    const std::string call =
        "tensorop bench copy 'rand:u8:{N}' -d ref -q --baseline old.json --sweep N=" + sizes;
    expect(call, 0, {said});
    expect(call + " --strict", said.empty() ? 0 : 1, {said});
  };
  gate(row("kept", 9), "9", "");
  gate(row("kept", 9) + "," + row("gone", 10), "9", "but not in this run: gone");
  gate(row("kept", 9), "9,10", "but not in the baseline: copy N=10");
  gate(row("kept", 9, R"("median_us": 1, "noise": 1e12)"), "9 --max-slowdown 1e9%",
       "too noisy to judge: copy N=9");
  expect("tensorop bench copy rand:u8:9 -d ref --strict", 2, {"needs --baseline"});
#ifdef TENSOROP_GLES
  write(
      "old.json",
      R"({"cases": [{"op": "abs", "params": {}, "inputs": [{"dtype": "f64", "shape": [9]}], "median_us": 1}]})");
  expect("tensorop bench abs rand:f64:9 -d gles -q --baseline old.json --strict", 1,
         {"no longer runs: abs on gles"});
#endif
}

TEST_CASE_FIXTURE(TestShell, "bench gives no speed to a case that misses its golden") {
  const auto with_golden = [&](const char* value) {
    write(
        "c.json",
        fmt::format(
            R"({{"cases": [{{"name": "a", "op": "abs", "inputs": ["rand:i8:9:-3..-3"], "expect": ["rand:i8:9:{0}..{0}"]}}]}})",
            value));
    return "tensorop bench c.json -d ref --json";
  };
  expect(with_golden("3"), 0, {R"("verified": true)"});
  expect(with_golden("4"), 1, {"is not the golden", R"("median_us": null)"});
}

#ifdef TENSOROP_OPENCL
TEST_CASE("bench gives no speed for an edited kernel that is wrong") {
  const TestShell shell;
  shell.expect(
      "mkdir edited; sed 's/^  FORMULA;/  return inputs[0];/' "
      "'" TENSOROP_SOURCE_FOLDER
      "/portable/map/map_chunk.inc' > edited/map_chunk.inc\n"
      "tensorop bench absdiff rand:u8:999 rand:u8:999 -d cl --kernel-dir edited --json",
      1, {"is not the reference's", R"("median_us": null)", R"("verified": false)"});
}

TEST_CASE("run and bench use what --tune stored, and say so") {
  const TestShell shell;
  // The driver's own compiled programs stay where they are.
  const std::string start =
      "export POCL_CACHE_DIR=${XDG_CACHE_HOME:-$PWD}/pocl/kcache XDG_CACHE_HOME=$PWD\n"
      "call='absdiff rand:u8:999 rand:u8:999 -d cl --json'\n";
  shell.expect(start + "tensorop run $call", 0, {R"("tuning_source": "default")"});
  shell.expect(start + "tensorop bench $call --tune --hot", 0, {"stored the tuning", R"("candidates")"});
  shell.expect(start + "tensorop run $call --verify", 0, {R"("tuning_source": "stored")"});
  shell.expect(start + "tensorop bench $call", 0, {"used stored tuning"});
  shell.expect(start + "tensorop run $call --no-cache", 0, {R"("tuning_source": "default")"});
}
#endif

}  // namespace
}  // namespace tensorop
