#pragma once

#include "runtime/replay.hpp"
#include "runtime/session.hpp"

namespace tensorop {

/// All of a model's work that depends on its inputs' values. It is recorded while the operations run one by
/// one, and can then be repeated on the same inputs. Calls in a row are replayed as one submission. The host
/// comes between two such segments where it has to read a value, or where a call does not stay on the device.
class Pass {
 public:
  /// The sessions must outlive this.
  Pass(Session& device, Session& host) : device_(device), host_(host) {}

  void add_input(const Value& input);
  /// Whether it follows from an input.
  [[nodiscard]] bool varies(const Value& value) const {
    return numbers_.contains(value.identity()) && !is_constant(value);
  }

  struct Recorded {
    Operation operation;
    std::string candidate;
    std::shared_ptr<const CompiledPlan> plan;  ///< Null unless it ran whole on the device.
    bool on_host = false;
  };
  /// Notes what the host has read since the last call. It comes before the next one runs.
  void add_waits();
  /// Inputs that do not vary are taken as constants.
  void add_call(Recorded call, std::span<const Value> inputs, std::span<const Value> outputs);

  /// Ends the recording, and does all that is done once.
  void finish(std::span<const Value> results);

  /// From the first launch to the end of the last; by the host's clock where there are several segments.
  /// With `hold`, a single segment is queued whole before it starts.
  KernelTime run(bool hold);
  /// The latest run's.
  [[nodiscard]] std::vector<Value> results() const;
  [[nodiscard]] std::int64_t launches() const { return launches_; }
  [[nodiscard]] std::int64_t segments() const { return std::ssize(segments_); }

 private:
  struct Entry {
    Recorded call;
    std::vector<int> inputs;
    std::vector<int> outputs;
    std::vector<int> awaited;  // What the host reads before it.
  };
  struct IndexCheck {
    Precondition precondition;
    int input = 0;
    int position = 0;
  };
  struct Segment {
    std::size_t first = 0;  // Of the entries.
    std::size_t end = 0;
    std::optional<Replay> replay;
    std::vector<IndexCheck> checks;
    std::vector<int> released;
  };

  [[nodiscard]] bool is_constant(const Value& value) const {
    return values_[numbers_.at(value.identity())].constant;
  }
  int number_of(const Value& value);
  [[nodiscard]] std::vector<bool> replayed_entries() const;
  /// Whether it is one of the model's inputs, and only one call reads it.
  [[nodiscard]] bool is_sole_use(int input) const;
  void prepare(Segment& segment);
  ReplayCall call_of(const Operation& operation, std::vector<int> inputs, std::vector<int> outputs);
  void run_alone(const Entry& entry);
  void require_valid(const IndexCheck& check) const;

  Session& device_;
  Session& host_;
  Value::Map<int> numbers_;
  std::vector<ReplayValue> values_;
  std::vector<std::size_t> last_uses_;
  std::vector<int> uses_;
  std::vector<std::pair<int, Value>> watched_;  // Small values that the host may read.
  std::vector<int> awaited_;
  std::vector<Entry> entries_;
  std::vector<Segment> segments_;
  std::vector<std::pair<int, Shape>> results_;
  std::int64_t launches_ = 0;
};

}  // namespace tensorop
