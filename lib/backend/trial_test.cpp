#include "backend/trial.hpp"

#include <doctest/doctest.h>

#include <cstdlib>
#include <stdexcept>

namespace tensorop {

TEST_CASE("a trial tells work that ends its process from work that returns or throws") {
  CHECK(survives([] {}));
  CHECK(survives([] { throw std::runtime_error("refused"); }));
  CHECK(!survives([] { std::abort(); }));
  CHECK(!survives([] { std::exit(0); }));
}

}  // namespace tensorop
