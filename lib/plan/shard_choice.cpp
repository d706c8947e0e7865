#include "plan/shard_choice.hpp"

#include <algorithm>

namespace tensorop {

Choice shard_choice(std::vector<Choice> listed, const Choice* unsharded) {
  for (Choice& choice : listed) choice = choice.with_fixed(0);
  if (unsharded == nullptr) return listed.front();
  Choice wanted = unsharded->with_fixed(0);
  // The stage that adds up a split product is of another family.
  const bool serves = wanted.any_shape && std::ranges::any_of(listed, &Choice::any_shape);
  if (serves || std::ranges::count(listed, wanted) > 0) return wanted;
  const auto same_kernel = std::ranges::find(listed, wanted.kernel, &Choice::kernel);
  return same_kernel == listed.end() ? listed.front() : *same_kernel;
}

}  // namespace tensorop
