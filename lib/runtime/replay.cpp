#include "runtime/replay.hpp"

#include <algorithm>
#include <ranges>

#include "plan/arithmetic.hpp"
#include "runtime/arena_plan.hpp"

namespace tensorop {

struct Replay::Places {
  const std::set<int>& kept;
  std::map<int, std::size_t> of_values;
  std::map<std::size_t, Lifetime> in_arenas;
  std::map<std::size_t, std::int64_t> constant_bytes;
};

std::size_t Replay::hold(std::shared_ptr<DeviceTensor> tensor) {
  buffers_.push_back(&held_.emplace_back(std::move(tensor))->buffer());
  return buffers_.size() - 1;
}

void Replay::add_call(const ReplayCall& call, std::span<const ReplayValue> values, Places& places) {
  DeviceMemory& memory = driver_->memory;
  Plan plan = call.plan->plan();
  std::vector<bool> constant;
  for (const int input : call.inputs) constant.push_back(values[input].constant);
  mark_constant_launches(plan, constant);

  // The buffers that last: constants, tables, and what is made of those. Some are needed only for the making.
  Frame lasting{Frame::Tensors(call.inputs.size()), {}, Frame::Tensors(plan.temporaries.size())};
  for (int i = 0; i < std::ssize(plan.temporaries); ++i) {
    const Temporary& temporary = plan.temporaries[i];
    const auto fills_it = [&](const Launch& launch) {
      return launch.once && std::ranges::count(launch.written, ValueId::temporary(i)) > 0;
    };
    if (!temporary.contents.empty() || temporary.fill || std::ranges::any_of(plan.launches, fills_it))
      lasting.temporaries[i] = memory.allocate(temporary.bytes);
  }
  for (const Launch& launch : plan.launches) {
    for (const ValueId id : launch.buffers) {
      if (id.kind == ValueId::Kind::input && constant[id.index])
        lasting.inputs[id.index] = memory.upload({&values[call.inputs[id.index]].value.value(), 1}).front();
    }
  }
  call.plan->write_tables(lasting);
  call.plan->fill_tables(lasting);

  std::map<ValueId, std::size_t> own;
  const auto new_place = [&] {
    buffers_.push_back(nullptr);
    return buffers_.size() - 1;
  };
  const auto in_arena = [&](std::int64_t bytes) {
    return places.in_arenas.emplace(new_place(), Lifetime{bytes, launches_.size()}).first->first;
  };
  const auto place_of = [&](ValueId id) {
    if (id.kind != ValueId::Kind::output && lasting.tensor(id)) {
      const std::size_t place = hold(lasting.tensor(id));
      places.constant_bytes[place] = id.kind == ValueId::Kind::input
                                         ? values[call.inputs[id.index]].info.bytes()
                                         : plan.temporaries[id.index].bytes;
      return place;
    }
    if (id.kind == ValueId::Kind::temporary) return in_arena(plan.temporaries[id.index].bytes);
    const int number = (id.kind == ValueId::Kind::input ? call.inputs : call.outputs)[id.index];
    const auto [place, is_new] = places.of_values.try_emplace(number);
    if (!is_new) return place->second;
    if (id.kind == ValueId::Kind::input) return place->second = given_[number] = new_place();
    const std::int64_t bytes = values[number].info.bytes();
    return place->second =
               places.kept.contains(number) ? hold(kept_[number] = memory.allocate(bytes)) : in_arena(bytes);
  };
  for (const auto& [output, input] : call.shared) {
    places.of_values[output] = given_[input] = new_place();
    shared_[output] = input;
  }
  for (int i = 0; i < std::ssize(call.outputs); ++i) place_of(ValueId::output(i));
  for (std::size_t i = 0; i < plan.launches.size(); ++i) {
    const Launch& launch = plan.launches[i];
    if (launch.once) {
      std::vector<Buffer*> buffers;
      for (const ValueId id : launch.buffers) buffers.push_back(&lasting[id]);
      driver_->timer.time(1, false, [&] { call.plan->queue(i, buffers, launch.arguments); });
      continue;
    }
    Bound bound{call.plan.get(), i, launch.arguments};
    for (const ValueId id : launch.buffers) {
      if (!own.contains(id)) own[id] = place_of(id);
      bound.places.push_back(own[id]);
      if (const auto life = places.in_arenas.find(own[id]); life != places.in_arenas.end())
        life->second.last = launches_.size();
    }
    launches_.push_back(std::move(bound));
  }
}

// A network's weights are too many for the cache, and a short launch would spend much of its time waiting for
// them. So each launch that can has those of the launches up to the next such one fetched: the largest, then
// the nearest.
void Replay::prefetch_constants(const Places& places) {
  constexpr std::int64_t most_bytes = 12 << 20;
  constexpr std::int64_t cached_bytes = 20 << 20;
  std::int64_t all_bytes = 0;
  for (const auto& [place, bytes] : places.constant_bytes) all_bytes += bytes;
  // Each further buffer of a launch costs the host a third of a microsecond.
  if (all_bytes <= cached_bytes) return;
  std::vector<std::pair<std::int64_t, std::size_t>> upcoming;
  for (Bound& bound : std::views::reverse(launches_)) {
    const Launch& launch = bound.plan->plan().launches[bound.launch];
    std::vector<std::pair<std::int64_t, std::size_t>> own;
    for (const std::size_t place : std::set(bound.places.begin(), bound.places.end())) {
      const auto constant = places.constant_bytes.find(place);
      // A launch that follows indices reads only a few rows of its tables.
      if (constant != places.constant_bytes.end() && !launch.follows_indices)
        own.emplace_back(std::min(constant->second, most_bytes), place);
    }
    if (const std::optional<UpcomingBuffers>& slots = launch.upcoming) {
      std::ranges::reverse(upcoming);
      if (!upcoming.empty())
        std::ranges::rotate(upcoming.begin(), std::ranges::max_element(upcoming),
                            std::ranges::max_element(upcoming) + 1);
      for (std::size_t i = 0; i < std::min(upcoming.size(), UpcomingBuffers::count); ++i) {
        bound.places[slots->first_buffer + i] = upcoming[i].second;
        bound.arguments[slots->first_argument + i] =
            static_cast<std::int32_t>(round_up(upcoming[i].first, vector_bytes));
      }
      upcoming.clear();
    }
    std::ranges::copy(own, std::back_inserter(upcoming));
  }
}

Replay::Replay(Driver& driver, std::vector<ReplayCall> calls, std::span<const ReplayValue> values,
               const std::set<int>& kept)
    : driver_(&driver), calls_(std::move(calls)) {
  Places places{kept};
  for (const ReplayCall& call : calls_) add_call(call, values, places);
  prefetch_constants(places);

  std::vector<Lifetime> lives;
  for (const auto& [place, life] : places.in_arenas)
    lives.push_back({life.bytes, life.first, std::max(life.first, life.last)});
  const ArenaPlan plan = plan_arenas(lives);
  std::vector<Buffer*> arenas;
  for (const std::int64_t bytes : plan.arena_bytes) {
    driver.memory.make_room(bytes);
    arenas.push_back(buffers_[hold(driver.memory.allocate(bytes))]);
  }
  auto arena = plan.arenas.begin();
  for (const auto& [place, life] : places.in_arenas) buffers_[place] = arenas[*arena++];
}

KernelTime Replay::run(std::span<ReplayValue> values, bool hold) {
  std::vector<Value> given;
  for (const auto& [number, place] : given_) given.push_back(values[number].value.value());
  const Frame::Tensors tensors = driver_->memory.upload(given);
  auto tensor = tensors.begin();
  for (const auto& [number, place] : given_) buffers_[place] = &(*tensor++)->buffer();

  std::vector<Buffer*> buffers;
  const KernelTime time = driver_->timer.time(launches_.size(), hold, [&] {
    for (const Bound& bound : launches_) {
      buffers.clear();
      for (const std::size_t place : bound.places) buffers.push_back(buffers_[place]);
      bound.plan->queue(bound.launch, buffers, bound.arguments);
    }
  });
  for (const auto& [output, input] : shared_)
    kept_[output] = tensors[std::distance(given_.begin(), given_.find(input))];
  for (const auto& [number, kept] : kept_)
    values[number].value = driver_->memory.adopt(values[number].info, kept);
  return time;
}

}  // namespace tensorop
