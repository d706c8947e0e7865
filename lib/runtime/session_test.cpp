// Values that stay on a device from one operation to the next.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "families/copy/problem.hpp"
#include "families/reduce/problem.hpp"
#include "harness/compare/check.hpp"
#include "runtime/preconditions.hpp"
#include "testing/support/drawn_call.hpp"

namespace tensorop {
namespace {

bool same_bytes(const Value& one, const Value& other) {
  return one.info() == other.info() &&
         std::ranges::equal(one.reader().read_all().bytes(), other.reader().read_all().bytes());
}

Value applied(Session& session, std::string_view call, std::vector<Value> inputs) {
  return session.apply(DrawnCall(call).operation, std::move(inputs)).front();
}

// A value that only the device has.
Value made_on(Session& session, const Tensor& tensor) {
  const std::string call =
      fmt::format("copy rand:{}:{}", name_of(tensor.dtype()), format_shape(tensor.shape()));
  return applied(session, call, {tensor});
}

// The first so many of 5,000 integers, where a mask has as many ones. The copy goes by way of a temporary.
Operation leading_elements() {
  const TensorInfo info{DType::i32, {5000}};
  Operation operation{.name = "leading", .inputs = {info, info}, .outputs = {info}, .has_late_extents = true};
  operation.lower = [info] {
    Lowering lowering;
    const ValueId count = lowering.add_temporary({DType::i32, {}});
    const ValueId between = lowering.add_temporary(info);
    const CopyProblem reversed{4, 5000, 4999, {{5000, -1, 5000}}};
    lowering.steps = {
        {ReduceProblem{DType::i32, {Reducer::Kind::sum}, 1, 5000}, {ValueId::input(1)}, {count}},
        {reversed, {ValueId::input(0)}, {between}},
        {reversed, {between}, {ValueId::output(0)}}};
    lowering.late_extents = {{0, 0, count}};
    return lowering;
  };
  operation.whole_reference = [](std::span<const Tensor> inputs) {
    std::int64_t count = 0;
    for (std::int64_t i = 0; i < 5000; ++i) count += static_cast<std::int64_t>(inputs[1].bits(i));
    return std::vector<reference::Answer>{inputs[0].view({0, count})};
  };
  return operation;
}

TEST_CASE("nothing returns to the host between operators in a row" * doctest::test_suite("drivers")) {
  Devices devices;
  for (const std::string& api : built_apis()) {
    INFO(api);
    const Target target = devices.find(api);
    const DrawnCall conv("conv rand:f32:1x4x9x9 rand:f32:6x4x3x3 rand:f32:6");
    const DrawnCall affine("layer_normalization rand:f32:6x49 rand:f32:49 rand:f32:49");
    const auto network = [&](Session& session) {
      const Value features =
          applied(session, "relu rand:f32:1x6x7x7", session.apply(conv.operation, conv.inputs));
      const Value rows = applied(session, "reshape rand:f32:1x6x7x7 shape=6,49", {features});
      return session.apply(affine.operation, {rows, affine.inputs[1], affine.inputs[2]}).front();
    };
    Session session(target);
    const TransferCounts before = target.device->transfer_counts();
    const Value first = network(session);
    const TransferCounts once = target.device->transfer_counts();
    CHECK(once.downloads == before.downloads);
    CHECK(once.uploads == before.uploads + 5);
    CHECK_FALSE(first.on_host());

    // The weights are there already, and the buffers are used again.
    network(session);
    const std::int64_t peak = session.peak_bytes();
    network(session);
    CHECK(target.device->transfer_counts().uploads == once.uploads);
    CHECK(session.peak_bytes() == peak);

    Session reference(devices.find("ref"));
    CHECK(compare(first.reader(), network(reference).reader(), {.atol = 1e-5}).match());
    CHECK(target.device->transfer_counts().downloads == before.downloads + 1);
  }
}

TEST_CASE("values that do not fit together are spilled, and come back" * doctest::test_suite("drivers")) {
  Devices devices({.max_memory = 2 * 130'000});
  for (const std::string& api : built_apis()) {
    INFO(api);
    Session session(devices.find(api));
    const DrawnCall add("add rand:i32:10000 rand:i32:10000");
    std::vector<Value> sums = add.inputs;
    std::vector<Value> expected = add.inputs;
    Session reference(devices.find("ref"));
    for (int i = 0; i < 6; ++i) {
      sums.push_back(session.apply(add.operation, {sums[i / 2], sums.back()}).front());
      expected.push_back(reference.apply(add.operation, {expected[i / 2], expected.back()}).front());
    }
    CHECK(session.peak_bytes() <= 130'000);
    CHECK_FALSE(sums[3].on_device());
    CHECK(std::ranges::equal(sums, expected, same_bytes));
  }
}

TEST_CASE("steps pass temporaries, and an extent may be known only after the run" *
          doctest::test_suite("drivers")) {
  const Operation operation = leading_elements();
  const DrawnCall data("add rand:i32:5000 rand:i32:5000:0..1");
  std::vector<std::string> names = built_apis();
  names.emplace_back("ref");
  for (const std::int64_t max_memory : {1 << 30, 16 << 10}) {
    Devices devices({.max_memory = max_memory});
    for (const std::string& name : names) {
      INFO(name, " within ", max_memory);
      Session session(devices.find(name));
      Executable executable = session.prepare(operation, data.inputs, {.guard_outputs = true});
      executable.run();
      CHECK((executable.shards() > 1) == (max_memory < 1 << 30 && name != "ref"));
      const Value output = executable.outputs().front();
      CHECK(std::abs(output.info().shape.at(0) - 2500) < 200);
      Check check(operation, data.inputs);
      CHECK(check.fault_in({&output, 1}) == "");
      CHECK_FALSE(check.against_reference(0, output.reshaped({output.info().shape[0] - 1})).match());
    }
  }
}

TEST_CASE("indices that only the device has are checked there" * doctest::test_suite("drivers")) {
  Devices devices;
  for (const std::string& api : built_apis()) {
    const Target target = devices.find(api);
    Session session(target);
    const DrawnCall gather("gather rand:f32:7x3 rand:i64:5000:-7..6");
    Tensor indices = gather.inputs[1].reader().read_all();
    const Value valid = made_on(session, indices);
    const Value picked = session.apply(gather.operation, {gather.inputs[0], valid}).front();
    CHECK_FALSE(valid.on_host());
    CHECK(Check(gather.operation, gather.inputs).fault_in({&picked, 1}) == "");
    for (const std::int64_t index : {std::int64_t{7}, std::int64_t{-8}, std::int64_t{1} << 32, INT64_MIN}) {
      for (const int position : {4321, 4999}) indices.set_bits(position, index);
      const std::string message = fmt::format(
          "gather: element 4321 of 'indices' is {}; wanted -7 to 6, since axis 0 has the extent 7", index);
      CHECK_THROWS_WITH(session.apply(gather.operation, {gather.inputs[0], made_on(session, indices)}),
                        message.c_str());
    }
  }
}

TEST_CASE("a device and the host agree on which values are valid" * doctest::test_suite("drivers")) {
  using Kind = ValidValues::Kind;
  Devices devices;
  Session session(devices.find("auto"));
  const auto agree = [&](DType type, const ValidValues& valid, Bits bits, bool is_valid) {
    INFO(name_of(type), " ", bits);
    Tensor tensor(TensorInfo{type, {3}});
    for (int i = 0; i < 3; ++i) tensor.set_bits(i, i == 1 ? bits : 0);
    CHECK(first_invalid(valid, tensor).value_or(-1) == (is_valid ? -1 : 1));
    Operation copy = DrawnCall(fmt::format("copy rand:{}:3", name_of(type))).operation;
    copy.preconditions = {{0, valid, [](std::int64_t position, Bits) { return bad_input("{}", position); }}};
    const Value there = made_on(session, tensor);
    if (is_valid) CHECK_NOTHROW(session.apply(copy, {there}));
    if (!is_valid) CHECK_THROWS_WITH(session.apply(copy, {there}), "1");
  };
  for (const DType type : {DType::f16, DType::bf16, DType::f32, DType::f64}) {
    const Bits least_negative = float_bits(type, -0.0) + 1;
    agree(type, {Kind::not_negative}, least_negative, false);
    agree(type, {Kind::not_negative}, float_bits(type, -INFINITY), false);
    for (const double value : {-0.0, 1.0, double{INFINITY}, double{-NAN}})
      agree(type, {Kind::not_negative}, float_bits(type, value), true);
    agree(type, {Kind::finite}, float_bits(type, -INFINITY) - 1, true);
    for (const double value : {INFINITY, -INFINITY, NAN})
      agree(type, {Kind::finite}, float_bits(type, value), false);
  }
  for (const int index : {-3, -2, 5, 6})
    agree(DType::i32, {Kind::within, -2, 5}, index, index == -2 || index == 5);
  agree(DType::i32, {Kind::within, -(std::int64_t{1} << 40), std::int64_t{1} << 40}, 0x80000000, true);
}

}  // namespace
}  // namespace tensorop
