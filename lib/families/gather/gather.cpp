#include "families/gather/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"
#include "plan/plan.hpp"

namespace tensorop {
namespace {

struct Gather : LaunchSettings {
  int chunks = 2;
  KERNEL_SETTINGS("gather", chunks)
};

}  // namespace

std::vector<Choice> choices(const GatherProblem& /*problem*/, const Features& features) {
  return choices_around(Gather{groups_of(256, features)}, &Gather::chunks, {1, 4}, features);
}

void emit(const GatherProblem& problem, const Choice& choice, Destination& to) {
  // A block moves in the widest pieces that divide it.
  const int piece = widest_lanes(1, problem.block_bytes);
  const std::int64_t block_pieces = problem.block_bytes / piece;
  Shape extents;
  Shape data_strides;
  Shape index_strides;
  const auto add_axis = [&](std::int64_t extent, std::int64_t data_stride, std::int64_t index_stride) {
    extents.push_back(extent);
    data_strides.push_back(data_stride);
    index_strides.push_back(index_stride * problem.index_bytes / 4);
  };
  for (const GatherAxis& axis : problem.axes) {
    if (axis.extent > 1) add_axis(axis.extent, axis.data_stride * block_pieces, axis.index_stride);
  }
  if (block_pieces > 1 || extents.empty()) add_axis(block_pieces, 1, 0);
  const std::int64_t pieces = product(extents);
  require_indexable(std::max(problem.data_blocks * block_pieces, pieces * problem.index_bytes / 4));

  const int lanes = std::max(4 / piece, 1);
  const auto kernel = choice.as<Gather>();
  LaunchBuilder launch(kernel);
  launch.writes_chunks("output", to.writes[0], piece, lanes);
  launch.reads_chunks("input", to.reads[0], piece, 1);
  launch.reads("indices", to.reads[1], "int");
  launch.follows_indices();
  launch.define("CHUNKS", kernel.chunks);
  launch.define("RANK", std::ssize(extents));
  launch.argument("pieces", pieces);
  launch.argument("indexed_extent", problem.indexed_extent);
  launch.argument("indexed_stride", problem.indexed_stride * block_pieces);
  launch.divisors("extent", extents);
  launch.arguments("data_stride", data_strides);
  launch.arguments("index_stride", index_strides);
  to.plan.launches.push_back(launch.for_items(divide_up(pieces, std::int64_t{lanes} * kernel.chunks)));
}

}  // namespace tensorop
