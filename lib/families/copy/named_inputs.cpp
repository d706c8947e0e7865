#include "families/copy/named_inputs.hpp"

#include <algorithm>
#include <bit>

#include "families/copy/problem.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {

void read_inputs(LaunchBuilder& launch, std::vector<NamedInput> inputs, const Destination& to) {
  for (const NamedInput& input : inputs) {
    require_indexable(input.elements * divide_up(size_of(input.dtype), 4));
    launch.define_type(input.name, input.dtype);
  }
  const std::int64_t room = to.features.max_buffers - launch.buffer_count();
  if (std::ssize(inputs) <= room) {
    for (const NamedInput& input : inputs) launch.reads(input.name, input.value);
    return;
  }
  if (!to.features.buffer_members) throw unsupported("a kernel cannot take enough buffers there");

  const auto bytes_of = [](const NamedInput& input) { return input.elements * size_of(input.dtype); };
  std::ranges::stable_sort(inputs, {}, bytes_of);
  for (std::int64_t apart = 1; apart < room; ++apart) {
    launch.reads(inputs.back().name, inputs.back().value);
    inputs.pop_back();
  }
  std::vector<std::pair<std::string, std::int64_t>> members;
  Shape offsets{0};
  for (const NamedInput& input : inputs) {
    // The sizes but the last are compiled in. Powers of two let many shapes share a program.
    const std::int64_t least = round_up(std::max<std::int64_t>(bytes_of(input), 256), 16);
    const auto bytes =
        &input == &inputs.back() ? least : static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(least));
    members.emplace_back(input.name, bytes / 4);
    offsets.push_back(offsets.back() + bytes);
  }
  const ValueId block = to.plan.add_temporary({offsets.back()});
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const int size = size_of(inputs[i].dtype);
    if (inputs[i].elements > 0)
      emit_part(PasteProblem{size, {inputs[i].elements}, {offsets.back() / size}, {offsets[i] / size}},
                inputs[i].value, block, to);
  }
  launch.reads_members(members, block);
}

}  // namespace tensorop
