#include "families/copy/strided_view.hpp"

#include <doctest/doctest.h>

namespace tensorop {
namespace {

TEST_CASE("a view of a view has the places of the two in turn, or is refused") {
  const std::vector<StridedView> views{StridedView::dense(24),
                                       StridedView::transposed({2, 3, 4}, {2, 0, 1}),
                                       StridedView::transposed({4, 6}, {1, 0}),
                                       StridedView::transposed({3, 8}, {1, 0}),
                                       StridedView::broadcast({2, 1, 4}, {2, 3, 4}),
                                       StridedView::of({4, 6}, {6, -1}, 5),
                                       StridedView::of({2, 12}, {5, 1}, 3)};
  int composed = 0;
  for (const StridedView& inner : views) {
    for (const StridedView& outer : views) {
      const std::optional<StridedView> both = inner.then(outer);
      if (!both) continue;
      ++composed;
      for (std::int64_t i = 0; i < 24; ++i) REQUIRE(both->place_of(i) == inner.place_of(outer.place_of(i)));
    }
  }
  CHECK(composed >= 2 * std::ssize(views));
  CHECK_FALSE(views[2].then(views[6]));
}

TEST_CASE("only a view that reorders a whole tensor has a way back") {
  const StridedView view = StridedView::transposed({2, 3, 4}, {2, 0, 1});
  CHECK(view.inverse(24) == StridedView::transposed({4, 2, 3}, {1, 2, 0}));
  CHECK_FALSE(view.inverse(25));
  CHECK_FALSE(StridedView::broadcast({4}, {6, 4}).inverse(24));
}

}  // namespace
}  // namespace tensorop
