#pragma once

// A user's kernel on other random inputs, where one that was right only by luck or by rote goes wrong.

#include "harness/cases/request.hpp"
#include "harness/compare/check.hpp"
#include "runtime/session.hpp"

namespace tensorop {

struct SecondDraw {
  std::vector<Comparison> comparisons;  ///< Of each output with the reference.
  std::vector<StrayElements> strays;

  [[nodiscard]] CheckResult result() const;
};

/// Empty where the request has no second draw, or the operator refuses its values.
SecondDraw check_second_draw(Session& session, const OpenRequest& request, const CheckOptions& options);

}  // namespace tensorop
