#include "families/select/sort.hpp"

#include "families/copy/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/sharder.hpp"
#include "plan/work_shares.hpp"

namespace tensorop {
namespace {

struct SortTiles : LaunchSettings {
  int items = 16;  // Entries of a tile that a work item holds.
  KERNEL_SETTINGS("sort_tiles", items)
};

struct SelectPeaks : LaunchSettings {
  int items = 16;
  int steps = 0;  // Chunks in a block.
  KERNEL_SETTINGS("select_peaks", items, steps)
};

// The entries that a work item of merge_runs writes.
constexpr int merged_piece = 4;
// To fetch, compare and move an entry.
constexpr double work_a_step = 16;

int log2_up(std::int64_t value) {
  return std::bit_width(static_cast<std::uint64_t>(value - 1));
}

int peak_lanes(const SortProblem& problem) {
  return widest_lanes(size_of(problem.dtype), problem.length);
}

std::int64_t peaks_in_row(const SortProblem& problem, std::int64_t steps) {
  return divide_up(problem.length / peak_lanes(problem), steps);
}

// What sorting that many entries of a row costs, with the padding of its runs.
std::int64_t sorted_entries(std::int64_t count, std::int64_t tile) {
  return count < tile ? std::int64_t{1} << log2_up(count) : round_up(count, tile);
}

// The chunks in a block that leave least to sort; 0 where that saves too little over sorting the whole row.
int best_steps(const SortProblem& problem, std::int64_t tile) {
  constexpr std::int64_t shortest_row = 256;
  int best = 0;
  std::int64_t least = problem.length < shortest_row ? 0 : sorted_entries(problem.length, tile) / 2;
  for (int steps = 1; steps <= max_item_loads && peaks_in_row(problem, steps) >= problem.k; steps *= 2) {
    const std::int64_t cost = sorted_entries(peaks_in_row(problem, steps), tile) +
                              sorted_entries(problem.k * steps * peak_lanes(problem), tile);
    if (cost > least) continue;
    least = cost;
    best = steps;
  }
  return best;
}

class SortPlanner {
 public:
  SortPlanner(const SortProblem& problem, const Choice& choice, Destination& to)
      : problem_(problem),
        kernel_(choice.as<SelectPeaks>()),
        by_radix_(choice.is<RadixSort>()),
        to_(to),
        rows_(problem.outer * problem.inner),
        data_(to.reads[0]) {}

  void plan() {
    require_indexable(rows_ * problem_.length * divide_up(size_of(problem_.dtype), 4));
    require_indexable(rows_ * problem_.k * 2);
    if (problem_.inner > 1) gather_rows();
    if (by_radix_) return RadixSort{{kernel_.group, kernel_.fixed}, kernel_.items}.emit(problem_, data_, to_);
    if (kernel_.steps == 0) {
      first_k(Source::data, std::nullopt, problem_.length, true);
      return;
    }
    const std::int64_t steps = kernel_.steps;
    const ValueId winners = first_k(Source::entries, find_peaks(), peaks_in_row(problem_, steps), false);
    first_k(Source::blocks, winners, problem_.k * steps * peak_lanes(problem_), true);
  }

 private:
  // As sort_tiles numbers them.
  enum class Source { data, entries, blocks };

  void gather_rows() {
    const auto& [type, outer, length, inner, k, descending, index_type] = problem_;
    data_ = to_.plan.add_temporary({rows_ * length * size_of(type)});
    emit_part(
        CopyProblem{.element_bytes = size_of(type),
                    .source_elements = rows_ * length,
                    .axes = {{outer, length * inner, outer}, {inner, 1, inner}, {length, inner, length}}},
        to_.reads[0], data_, to_);
  }

  ValueId add_entries(std::int64_t count) {
    const int words = entry_words(problem_) == 3 ? 4 : entry_words(problem_);
    require_indexable(count * words);
    return to_.plan.add_temporary({count * words * 4});
  }

  [[nodiscard]] LaunchBuilder start(std::string_view kernel) const {
    return start_sorting(kernel, kernel_, problem_, data_);
  }

  ValueId find_peaks() {
    const std::int64_t peaks = peaks_in_row(problem_, kernel_.steps);
    const ValueId found = add_entries(rows_ * peaks);
    LaunchBuilder launch = start("select_peaks");
    launch.writes("peaks", found);
    launch.define("LANES", peak_lanes(problem_));
    launch.define("BATCH", std::min(kernel_.steps, to_.features.gpu ? 4 : 1));
    launch.argument("tasks", rows_ * peaks);
    launch.argument("steps", kernel_.steps);
    launch.divisor("peaks", peaks);
    to_.plan.launches.push_back(launch.for_items(rows_ * peaks));
    return found;
  }

  // Sorts the first k of `count` entries in each row: in tiles, and then by merging. Returns where they are.
  ValueId first_k(Source source, std::optional<ValueId> entries, std::int64_t count, bool last) {
    const int item_bits = log2_up(kernel_.items);
    const std::int64_t tile = std::int64_t{kernel_.group} << item_bits;
    const int run_bits = std::clamp(log2_up(count), item_bits, log2_up(tile));
    // The runs in a row and the entries of each, after every launch.
    std::vector<std::pair<std::int64_t, std::int64_t>> levels{
        {divide_up(count, 1 << run_bits), std::min<std::int64_t>(problem_.k, 1 << run_bits)}};
    while (levels.back().first > 1)
      levels.emplace_back(divide_up(levels.back().first, 2), std::min(problem_.k, 2 * levels.back().second));
    std::int64_t most = 0;
    for (const auto& [parts, keep] : levels) most = std::max(most, rows_ * parts * keep);
    // Two buffers take turns.
    std::vector<ValueId> buffers;
    const auto target = [&](std::size_t level) -> std::optional<ValueId> {
      if (last && level + 1 == levels.size()) return std::nullopt;
      if (buffers.size() <= level % 2) buffers.push_back(add_entries(most));
      return buffers[level % 2];
    };

    LaunchBuilder launch = start("sort_tiles");
    if (entries) launch.reads("entries", *entries);
    write_runs(launch, problem_, target(0), levels[0].second, to_);
    launch.define("ITEM_BITS", item_bits);
    launch.define("SOURCE", static_cast<int>(source));
    launch.argument("runs", rows_ * levels[0].first);
    launch.divisor("parts", levels[0].first);
    launch.argument("run_bits", run_bits);
    launch.argument("count", count);
    if (source == Source::blocks) {
      launch.divisor("peaks", peaks_in_row(problem_, kernel_.steps));
      launch.argument("lane_bits", log2_up(peak_lanes(problem_)));
      launch.argument("block_bits", log2_up(count / problem_.k));
    }
    to_.plan.launches.push_back(launch.for_groups(divide_up(rows_ * levels[0].first, tile >> run_bits),
                                                  tile * entry_words(problem_)));
    to_.plan.launches.back().group_work = work_a_step * static_cast<double>(tile) * run_bits * run_bits / 2;

    for (std::size_t level = 1; level < levels.size(); ++level) {
      const auto [pairs, keep] = levels[level];
      const std::int64_t pieces = divide_up(keep, merged_piece);
      LaunchBuilder merge = start("merge_runs");
      merge.reads("entries", *target(level - 1));
      write_runs(merge, problem_, target(level), keep, to_);
      merge.define("PIECE", merged_piece);
      merge.argument("tasks", rows_ * pairs * pieces);
      merge.divisor("pieces", pieces);
      merge.divisor("pairs", pairs);
      merge.argument("parts", levels[level - 1].first);
      merge.argument("run_length", levels[level - 1].second);
      to_.plan.launches.push_back(merge.for_items(rows_ * pairs * pieces));
      to_.plan.launches.back().group_work = 2 * work_a_step * kernel_.group * (log2_up(keep) + merged_piece);
    }
    return target(levels.size() - 1).value_or(to_.writes[0]);
  }

  const SortProblem& problem_;
  SelectPeaks kernel_;  // With no steps, the whole rows are sorted.
  bool by_radix_;
  Destination& to_;
  std::int64_t rows_;
  ValueId data_;
};

// Some whole lines.
Shard sorted_shard(SortProblem part, const Operands& operands, const Tile& tile) {
  const auto region = [&, whole = part](ValueId store, DType type, std::int64_t length) {
    const Tile lines{{tile.first[0], 0, tile.first[1]}, {tile.extents[0], length, tile.extents[1]}};
    return tile_of(store, {whole.outer, length, whole.inner}, size_of(type), lines);
  };
  part.outer = tile.extents[0];
  part.inner = tile.extents[1];
  return shard_of(
      part, {region(operands.reads[0], part.dtype, part.length)},
      {region(operands.writes[0], part.dtype, part.k), region(operands.writes[1], part.index_type, part.k)});
}

}  // namespace

int entry_words(const SortProblem& problem) {
  if (size_of(problem.dtype) == 8) return 3;
  return size_of(problem.dtype) <= 2 && problem.length <= UINT16_MAX ? 1 : 2;
}

LaunchBuilder start_sorting(std::string_view kernel, const LaunchSettings& settings,
                            const SortProblem& problem, ValueId rows) {
  LaunchBuilder launch(kernel, settings);
  launch.follows_indices();
  launch.reads("data", rows);
  launch.define_type("data", problem.dtype);
  launch.define("ENTRY_WORDS", entry_words(problem));
  launch.argument("length", problem.length);
  launch.argument("flips", problem.descending ? -1 : 0);
  return launch;
}

void write_runs(LaunchBuilder& launch, const SortProblem& problem, std::optional<ValueId> target,
                std::int64_t keep, const Destination& to) {
  launch.argument("keep", keep);
  launch.divisor("inner", problem.inner);
  if (target) return launch.writes("sorted", *target);
  launch.writes("values", to.writes[0]);
  launch.writes("indices", to.writes[1]);
  launch.define_type("indices", problem.index_type);
}

std::vector<Choice> choices(const SortProblem& problem, const Features& features) {
  const auto fits = [&](const Choice& choice) {
    const auto tiles = choice.as<SortTiles>();
    return tiles.group * tiles.items * entry_words(problem) * 4 <= features.local_memory_bytes;
  };
  // A software device compiles a short network much sooner.
  SortTiles whole{groups_of(256, features), features.gpu && problem.length > 8 ? 16 : 4};
  while (!fits(whole)) whole.items /= 2;

  const int steps = best_steps(problem, std::int64_t{whole.group} * whole.items);
  const SelectPeaks peaks{groups_of(256, features), whole.items, steps};
  std::vector<Choice> result = steps > 0 ? choices_around(peaks, &SelectPeaks::items, {4, 8, 16}, features)
                                         : choices_around(whole, &SortTiles::items, {4, 8, 16}, features);
  for (const int other : {steps / 4, steps / 2, 2 * steps, 4 * steps}) {
    if (other > 0 && other <= max_item_loads && peaks_in_row(problem, other) >= problem.k)
      result.emplace_back(with(peaks, &SelectPeaks::steps, other));
  }
  result.emplace_back(whole);
  std::erase_if(result, std::not_fn(fits));
  if (problem.length < 256) return result;
  // Merges take a launch for each doubling of a row, and a radix sort three for each byte of a key.
  const bool radix_wins = features.gpu && steps == 0 && 2 * problem.k > problem.length &&
                          problem.length >= std::int64_t{2048} * size_of(problem.dtype) &&
                          problem.outer * problem.length * problem.inner >= 1 << 19;
  const std::vector<Choice> by_radix = RadixSort::choices(features);
  result.insert(radix_wins ? result.begin() : result.end(), by_radix.begin(), by_radix.end());
  return result;
}

void emit(const SortProblem& problem, const Choice& choice, Destination& to) {
  SortPlanner(problem, choice, to).plan();
}

void add_stages(const SortProblem& problem, const Operands& operands, Sharder& sharder) {
  sharder.add(
      {.space = {problem.outer, problem.inner}, .shard = std::bind_front(sorted_shard, problem, operands)});
}

}  // namespace tensorop
