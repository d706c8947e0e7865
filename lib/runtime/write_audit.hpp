#pragma once

// What a user's kernel does to its buffers, apart from whether its values are right.

#include <set>

#include "backend/own_kernel.hpp"
#include "runtime/compiled_plan.hpp"

namespace tensorop {

/// A loop without its bound goes much further than the usual guards.
inline constexpr std::int64_t wide_guard_bytes = 4 << 20;

/// Elements that a user's kernel wrote out of bounds, left unwritten or should not have touched, by flat
/// index.
struct WriteFault {
  enum class Kind { never_written, reads_unwritten, written_before, written_past, input_changed };

  Kind kind = Kind::never_written;
  std::string argument;  ///< As --arg names it.
  TensorInfo info;
  std::int64_t count = 0;
  std::vector<std::int64_t> first;  ///< A few.
  std::int64_t last = 0;
};

/// "never_written".
std::string_view name_of(WriteFault::Kind kind);

/// "never written: 3 of the 24 elements of out0, at [0, 7], [1, 7], [2, 7]".
std::string describe(const WriteFault& fault);

class WriteAudit {
 public:
  /// Runs the plan of a user's kernel several times, over outputs, scratch and guards that are filled
  /// differently.
  WriteAudit(const Launch& launch, const Program& program, const Frame& frame,
             const std::function<void()>& run);

  [[nodiscard]] const std::vector<WriteFault>& write_faults() const { return write_faults_; }

  /// For a kernel whose loops the driver ends early: even a right one may then write anywhere, or nowhere.
  void excuse_faults() { write_faults_.clear(); }

  /// Puts back the inputs that the kernel changes, so that the next run's values are those of one launch.
  void restore_inputs() const;

 private:
  using Bytes = std::vector<std::byte>;
  struct Watched {
    OwnArgument argument;
    std::shared_ptr<DeviceTensor> tensor;
    std::int64_t writable_bytes = 0;
    std::vector<Bytes> contents;  // An input's before any run, if it changes; an output's after each fill.
    std::set<std::int64_t> outside;
    std::set<std::int64_t> changed;

    void look_for_changes();
    void look_outside(std::byte fill);
  };

  void run_over(std::size_t fill, const std::function<void()>& run) const;
  void look_after(std::size_t fill);
  [[nodiscard]] bool repeats(const Watched& output, const std::function<void()>& run) const;
  void judge(const Watched& output, const std::function<void()>& run);
  void note_outside(const Watched& buffer);
  void note(WriteFault::Kind kind, const OwnArgument& argument, std::int64_t index);

  std::vector<Watched> inputs_;
  std::vector<Watched> written_;
  std::vector<WriteFault> write_faults_;
};

}  // namespace tensorop
