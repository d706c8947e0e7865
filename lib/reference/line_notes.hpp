#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

namespace tensorop::reference {

/// What a pass over a whole line found, kept for the next block of the same output from the same inputs.
/// Threads may share it. Beyond 12 MiB it forgets the lowest lines, which blocks in order are done with
/// first.
class LineNotes {
 public:
  /// While this lives, `recall` on this thread uses `notes`.
  class Use {
   public:
    explicit Use(LineNotes& notes);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

   private:
    LineNotes* earlier_;
  };

  /// A shorter line is cheaper to go over again.
  static constexpr std::int64_t shortest_line = 256;

  [[nodiscard]] static bool in_use();

  /// The line's note, which `make` gives if it is not kept. `bytes` is what the note allocates.
  template <typename Note, typename Make>
  static std::shared_ptr<const Note> recall(std::int64_t line, std::size_t bytes, const Make& make) {
    return std::static_pointer_cast<const Note>(
        find_or_make(line, bytes, [&] { return std::make_shared<const Note>(make()); }));
  }

 private:
  using AnyNote = std::shared_ptr<const void>;

  static AnyNote find_or_make(std::int64_t line, std::size_t bytes, const std::function<AnyNote()>& make);

  std::mutex mutex_;
  std::map<std::int64_t, AnyNote> notes_;
};

}  // namespace tensorop::reference
