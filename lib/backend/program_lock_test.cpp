#include "backend/program_lock.hpp"

#include <doctest/doctest.h>

#include <csignal>
#include <future>
#include <optional>

#include "backend/trial.hpp"
#include "testing/support/test_folder.hpp"

namespace tensorop {

TEST_CASE("a program's lock holds up that program alone, until it is released") {
  const TestFolder folder;
  const std::chrono::seconds at_once(0);
  std::optional<ProgramLock> first(std::in_place, folder.path(), "a");
  CHECK(first->held());
  CHECK(!ProgramLock(folder.path(), "a", at_once).held());
  CHECK(ProgramLock(folder.path(), "b", at_once).held());
  // A trial build is a copy of the holder, whose end must not release it.
  CHECK(survives([] {}));
  CHECK(!ProgramLock(folder.path(), "a", at_once).held());

  auto second = std::async(std::launch::async, [&] { return ProgramLock(folder.path(), "a").held(); });
  CHECK(second.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout);
  first.reset();
  CHECK(second.get());
}

TEST_CASE("a program's lock is no obstacle once its holder is killed, or where it has no folder") {
  const TestFolder folder;
  CHECK(!survives([&] {
    const ProgramLock lock(folder.path(), "a");
    if (lock.held()) raise(SIGKILL);
  }));
  CHECK(ProgramLock(folder.path(), "a", std::chrono::seconds(0)).held());
  CHECK(!ProgramLock(folder.path() / "absent", "a").held());
}

}  // namespace tensorop
