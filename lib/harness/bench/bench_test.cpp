#include <doctest/doctest.h>

#include <map>
#include <nlohmann/json.hpp>

#include "backend/device.hpp"
#include "harness/bench/benchmark.hpp"
#include "harness/bench/plot.hpp"
#include "harness/compare/sampled_ranges.hpp"

namespace tensorop {
namespace {

using Texts = std::vector<std::string>;

/// A subject that reports these times over and over, without taking them.
Subject replay(std::vector<double> seconds, std::string* log = nullptr, char mark = ' ') {
  return {[=, next = std::size_t{0}]() mutable {
    if (log != nullptr && !log->ends_with(mark)) *log += mark;
    const double time = seconds[next++ % seconds.size()];
    return KernelTime{time, Timer::device, time};
  }};
}

Timing timing(double microseconds, double noise = 0.005) {
  return {microseconds * 1e-6, microseconds * 1e-6 * (1 - noise), noise, 100, Timer::device};
}

Operation operation_of(const Request& request) {
  return open_request(request).operation;
}

TEST_CASE("a summary has the median and the interquartile range, from one timer") {
  std::vector<KernelTime> runs;
  for (const double seconds : {5, 1, 100, 2, 4}) runs.push_back({seconds, Timer::device, seconds + 10});
  runs.push_back({50, Timer::host, 50});
  const Timing by_device = summarize(runs);
  CHECK(by_device.median == 4);
  CHECK(by_device.min == 1);
  CHECK(by_device.noise == 0.75);
  CHECK(by_device.samples == 5);

  runs.insert(runs.end(), 5, {20, Timer::host, 20});
  CHECK(summarize(runs).timer == Timer::host);
  CHECK(summarize(runs).min == 11);
}

TEST_CASE("sampling stops when the noise settles, or else when the budget is spent") {
  const Budget budget{.warm_up = 0.01, .least = 0.1, .most = 1};
  CHECK(sample(replay({1e-3}), budget).samples == doctest::Approx(100).epsilon(0.1));
  CHECK(sample(replay({0.5e-3, 1.5e-3}), budget).samples == doctest::Approx(1000).epsilon(0.05));
  CHECK(sample(replay({30}), budget).samples == 5);
  CHECK(sample(replay({0}), budget).median == 0);
  // The first run is the warm-up, and is no sample.
  CHECK(sample(replay({0.5, 1, 1, 1, 1, 1}), budget).min == 1);
  Subject slow_starter = replay({0.1, 0.1, 0.1, 1, 1, 1, 1, 1});
  slow_starter.warm_up = 0.25;
  CHECK(sample(slow_starter, budget).min == 1);
}

TEST_CASE("several subjects are sampled in turn") {
  std::string log;
  const std::vector subjects{replay({1e-3}, &log, 'a'), replay({2e-3}, &log, 'b')};
  const std::vector<Timing> timings = sample_in_turn(subjects, {});
  CHECK(log.starts_with("abababab"));
  CHECK(timings[1].median == 2e-3);
}

TEST_CASE("the checked ranges hold the start, the end and seams between planes, within the budget") {
  CHECK(ranges_to_check({3, 0}, 100).empty());
  CHECK(ranges_to_check({}, 100).front().count == 1);
  for (const Shape& shape : {Shape{65}, Shape{7, 1000}, Shape{256, 64, 56, 56}}) {
    for (const std::int64_t budget : {64, 4096}) {
      std::int64_t end = 0;
      std::int64_t total = 0;
      const std::vector<Range> ranges = ranges_to_check(shape, budget);
      for (const Range range : ranges) {
        REQUIRE(range.first >= end);
        REQUIRE(range.count > 0);
        end = range.first + range.count;
        total += range.count;
      }
      CHECK(ranges.front().first == 0);
      CHECK(end == product(shape));
      CHECK(total <= 2 * budget);
    }
  }
  const auto spans_a_seam = [](Range range) {
    return range.first / 3136 != (range.first + range.count - 1) / 3136;
  };
  CHECK(std::ranges::count_if(ranges_to_check({256, 64, 56, 56}, 4096), spans_a_seam) >= 8);
}

TEST_CASE("small tensors rotate through many buffers, within the device's memory") {
  const auto sets = [](const std::string& index, const std::string& input, std::int64_t memory) {
    return buffer_sets_for(operation_of({"strided_slice", {"index=" + index}, {input}}),
                           {.memory_bytes = memory});
  };
  CHECK(sets(":", "rand:u8:1048576", 1LL << 34) == 128);
  CHECK(sets(":", "rand:u8:1048576", 1LL << 26) == 8);
  CHECK(sets(":", "rand:f32:1000x1000x100", 1LL << 34) == 1);
  CHECK(sets(":1", "rand:f32:1000x1000x200", 1LL << 34) == 1);
  CHECK(sets(":0", "rand:f32:4", 1LL << 34) == 1);
}

TEST_CASE("the search never picks a wrong candidate, nor one that is hardly quicker than the default") {
  const auto winner = [](const std::map<std::string, double>& times) {
    Texts names;
    for (const auto& entry : times) names.push_back(entry.first);
    return search(names,
                  [&](const std::string& name, const Budget&) {
                    return name.ends_with('!') ? Trial{.candidate = name, .fault = "differs", .wrong = true}
                                               : Trial{name, timing(times.at(name))};
                  })
        .winner;
  };
  CHECK(winner({{"a", 100}, {"b", 80}, {"c!", 1}, {"d", 70}, {"e", 90}}) == "d");
  CHECK(winner({{"a", 100}, {"b", 99}}) == "a");
  CHECK(winner({{"a!", 1}, {"b", 500}}) == "b");
  CHECK(winner({{"a!", 1}}).empty());
}

TEST_CASE("sweeps") {
  CHECK(parse_sweep("T=f16,f32").values == Texts{"f16", "f32"});
  CHECK(parse_sweep("K=64..200:64").values == Texts{"64", "128", "192"});
  CHECK(parse_sweep("K=3..24:x2").values == Texts{"3", "6", "12", "24"});
  CHECK(parse_sweep("K=-1..1").values == Texts{"-1", "0", "1"});
  CHECK(parse_sweep("K=1..9223372036854775807:x2").values.size() == 63);
  for (const char* text : {"K", "=1", "K=", "K=1,,2", "K=4..1", "K=1..4:0", "K=0..4:x2", "K=1..4:x1",
                           "K=1..b", "K=1..99999999"}) {
    CHECK_THROWS_AS(parse_sweep(text), Error);
  }

  const std::vector sweeps{parse_sweep("K=2,9"), parse_sweep("W=4,16")};
  const std::vector cases{
      Case{.name = "pool", .request = {"max_pool", {R"({"kernel_shape":["{K}"]})"}, {"rand:f32:{W}"}}}};
  const std::vector<BenchCase> points = open_bench_cases(cases, sweeps);
  REQUIRE(points.size() == 4);
  CHECK(points[1].name == "pool K=2 W=16");
  CHECK(points[1].request.operation.outputs[0].shape == Shape{15});
  CHECK_FALSE(points[2].refusal.empty());
  CHECK_THROWS_AS(open_bench_cases(cases, std::vector{parse_sweep("K=9"), parse_sweep("W=4")}), Error);
  CHECK_THROWS_AS(open_bench_cases(cases, std::vector{sweeps[0], sweeps[1], parse_sweep("Z=1")}), Error);
}

TEST_CASE("tensors that sit in the cache do not pass the limit") {
  Measurement one{.gb_per_s = 248, .copy_gb_per_s = 100};
  CHECK(one.share_of_limit() == 2.48);
  one.fits_cache = true;
  CHECK(one.ran_from_cache());
  CHECK(one.share_of_limit() == 1);
}

TEST_CASE("a slowdown must exceed the allowance and the noise") {
  CHECK(judge(timing(300), timing(330), 0.05) == Verdict::slower);
  CHECK(judge(timing(300), timing(330), 0.20) == Verdict::same);
  CHECK(judge(timing(300), timing(310), 0.05) == Verdict::same);
  CHECK(judge(timing(300), timing(250), 0.05) == Verdict::faster);
  CHECK(judge(timing(300, 0.2), timing(330, 0.2), 0.05) == Verdict::too_noisy);
  CHECK(judge(timing(300, 0.2), timing(300, 0.2), 0.05) == Verdict::too_noisy);
  CHECK(judge(timing(300, 0.2), timing(900, 0.2), 0.05) == Verdict::slower);
  CHECK(judge(timing(4), timing(4.5), 0.05) == Verdict::too_noisy);
  Timing crowded = timing(500);
  crowded.other_load = 0.5;
  CHECK(judge(timing(300), crowded, 0.05) == Verdict::too_noisy);
  CHECK(judge(crowded, timing(300), 0.05) == Verdict::too_noisy);
  CHECK(judge(timing(200), crowded, 0.05) == Verdict::slower);
  Timing woken = timing(8);
  CHECK(judge(timing(1), woken, 0.05) == Verdict::slower);
  woken.other_load = 0.5;
  CHECK(judge(timing(1), woken, 0.05) == Verdict::too_noisy);
  CHECK(parse_slowdown("5%") == 0.05);
  CHECK(parse_slowdown("0.1") == 0.1);
  for (const char* text : {"5", "-1%", "%", "nan%", "5 %"}) CHECK_THROWS_AS(parse_slowdown(text), Error);
}

TEST_CASE("no noise, load or lucky sample explains a large change") {
  for (const double before : {20.0, 300.0}) {
    Timing wild = timing(5 * before, 4);
    wild.min = before * 1e-6;
    wild.other_load = 0.9;
    wild.timer = Timer::host;
    CHECK(judge(timing(before, 4), wild, 0.05) == Verdict::slower);
    CHECK(judge(wild, timing(before, 4), 0.05) == Verdict::faster);
  }
}

TEST_CASE("a baseline matches on the problem and the back end, and not on the name") {
  const Baseline baseline(Json::parse(R"({"cases": [
    {"name": "old", "op": "pad", "params": {"pads": [1, 1]}, "inputs": [{"dtype": "f32", "shape": [4]}],
     "device": {"id": "cl:0", "backend": "cl", "name": "A"}, "median_us": 7},
    {"op": "pad", "params": {"pads": [1, 1]}, "inputs": [{"dtype": "f32", "shape": [4]}],
     "device": {"id": "cl:1", "backend": "cl", "name": "B"}, "median_us": 9},
    {"op": "pad", "params": {"pads": [2, 2]}, "inputs": [{"dtype": "f32", "shape": [4]}], "median_us": null}]})"),
                          "old.json");
  const Operation pad = operation_of({"pad", {"pads=1"}, {"rand:f32:4"}});
  CHECK(baseline.find(pad, {"cl:0", Api::cl, "B"}, false).value().timing.median ==
        doctest::Approx(9e-6).scale(0));
  CHECK_FALSE(baseline.find(pad, {"gles:0", Api::gles, "A"}, false));
  CHECK(baseline.find(pad, {"gles:0", Api::gles, "A"}, true));
  CHECK_FALSE(baseline.has(operation_of({"pad", {"pads=2"}, {"rand:f32:4"}})));
  CHECK_FALSE(baseline.has(operation_of({"pad", {"pads=1"}, {"rand:f16:4"}})));
  for (const char* text : {"[]", "{}", R"({"cases": [{"op": "pad"}]})"})
    CHECK_THROWS_AS(Baseline(Json::parse(text), "x"), Error);
}

TEST_CASE("a row's share is of the nearer limit, and unknown if a limit is") {
  Measurement one{.gb_per_s = 30, .gflop_per_s = 500, .copy_gb_per_s = 100};
  CHECK(one.share_of_limit() == 0.3);
  one.gemm_type = DType::f16;
  CHECK(one.share_of_limit() == 0);
  one.gemm_gflop_per_s = 1000;
  CHECK(one.share_of_limit() == 0.5);
  one.gemm_gflop_per_s = 5000;
  CHECK(one.share_of_limit() == 0.3);
}

TEST_CASE("a chain is timed step by step, on values that stay on the device" *
          doctest::test_suite("drivers")) {
  Devices devices;
  const DeviceChoice choice(devices, {"auto"});
  const Device& device = *choice.targets().front().device;
  Benchmark benchmark({.hot = true});
  const auto measure = [&](const std::string& then) {
    const std::string text =
        R"({"cases": [{"name": "c", "op": "neg", "inputs": ["rand:f32:64"], "then": [)" + then + "]}]}";
    return benchmark.measure_all(open_bench_cases(parse_cases(text, "c.json"), {}), choice);
  };
  const auto uploads_in = [&](const auto& work) {
    const std::int64_t before = device.transfer_counts().uploads;
    work();
    return device.transfer_counts().uploads - before;
  };
  // The first also measures the copy rate.
  measure("");
  const std::int64_t alone = uploads_in([&] { measure(""); });
  std::vector<BenchResult> rows;
  // Each step writes its guard bytes, but only the first has an input to upload.
  CHECK(uploads_in([&] { rows = measure(R"({"op": "neg"}, {"op": "neg"})"); }) == 3 * (alone - 1) + 1);
  REQUIRE(rows.size() == 3);
  CHECK(rows[2].subject.name == "c: 3 neg");
  for (const BenchResult& row : rows) CHECK(row.measurements.at(0).timing.samples > 0);
}

TEST_CASE("a result that is wrong only in its last element gets no speed") {
  Devices devices;
  const std::vector targets{devices.find("ref")};
  BenchCase subject{.name = "a<b", .request = open_request({"copy", {}, {"rand:u8:3000000"}})};
  Operation& copy = subject.request.operation;
  // The check is made first; what runs after it spoils the last element.
  const auto spoil = std::make_shared<bool>(false);
  copy.reference = [right = copy.reference, spoil](std::span<const Tensor> inputs, int output, Range range) {
    Tensor result = right(inputs, output, range).values;
    if (*spoil && range.first + range.count == 3000000)
      result.set_bits(range.count - 1, ~result.bits(range.count - 1));
    return result;
  };
  Benchmark benchmark(
      {.on_progress = [&](std::string_view activity) { *spoil = activity.starts_with("checking"); }});
  const std::vector results{benchmark.measure(subject, targets)};
  const Measurement& wrong = results[0].measurements[0];
  CHECK(wrong.status() == "failed");
  CHECK(wrong.timing.samples == 0);
  CHECK(wrong.gb_per_s == 0);
  CHECK(overall_outcome(results) == ExitCode::mismatch);
  CHECK(plot_svg(results).find(">a&lt;b<") != std::string::npos);
}

}  // namespace
}  // namespace tensorop
