#include "runtime/schedule.hpp"

#include <doctest/doctest.h>

#include <algorithm>

#include "harness/cases/request.hpp"

namespace tensorop {
namespace {

TEST_CASE("work that outweighs its bytes is cut into several jobs under a watchdog") {
  const DeviceInfo phone{.api = Api::gles, .features = {.dispatch_work = 400'000'000}};
  const auto jobs = [&](const std::string& call) {
    const Schedule schedule(phone, open_request(request_from_words(call, 0)).operation);
    return 1 + std::ranges::count(schedule.whole()->launches, true, &Launch::ends_job);
  };
  CHECK(jobs("relu rand:f32:1000000") == 1);
  for (const std::string call :
       {"mat_mul rand:f32:1024x1024 rand:f32:1024x1024", "lrn rand:f32:1x1024x32x32 size=255",
        "top_k rand:f32:1000000 k=1000000",
        "non_max_suppression rand:f32:1x6000x4 rand:f32:1x1x6000 max_output_boxes_per_class=6000"})
    CHECK_MESSAGE(jobs(call) > 1, call);
}

}  // namespace
}  // namespace tensorop
