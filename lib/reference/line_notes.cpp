#include "reference/line_notes.hpp"

#include <utility>

namespace tensorop::reference {
namespace {

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): only a Use sets it, for its own scope.
thread_local LineNotes* current = nullptr;

}  // namespace

LineNotes::Use::Use(LineNotes& notes) : earlier_(std::exchange(current, &notes)) {}

LineNotes::Use::~Use() {
  current = earlier_;
}

bool LineNotes::in_use() {
  return current != nullptr;
}

LineNotes::AnyNote LineNotes::find_or_make(std::int64_t line, std::size_t bytes,
                                           const std::function<AnyNote()>& make) {
  constexpr std::size_t most_bytes = 12 << 20;
  constexpr std::size_t overhead = 160;
  if (current == nullptr) return make();
  auto& notes = current->notes_;
  std::unique_lock lock(current->mutex_);
  if (const auto kept = notes.find(line); kept != notes.end()) return kept->second;
  // Two threads may make the same note, which is better than one waiting for another's line.
  lock.unlock();
  AnyNote note = make();
  lock.lock();
  notes.emplace(line, note);
  if (notes.size() * (bytes + overhead) > most_bytes) notes.erase(notes.begin());
  return note;
}

}  // namespace tensorop::reference
