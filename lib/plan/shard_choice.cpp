#include "plan/shard_choice.hpp"

#include <algorithm>

namespace tensorop {

Choice part_choice(const Problem& part, const Limits& limits, const Choice* uncut) {
  std::vector<Choice> listed = choices_for(part, limits);
  for (Choice& choice : listed) choice = choice.with("fixed", 0);
  if (uncut == nullptr) return listed.front();
  Choice wanted = uncut->with("fixed", 0);
  // A tiling serves a product of any shape, though only those that are quick for it are listed.
  const bool product =
      std::holds_alternative<MatMulProblem>(part) || std::holds_alternative<ConvProblem>(part);
  if ((product && wanted.settings.contains("own_rows")) || std::ranges::count(listed, wanted) > 0)
    return wanted;
  const auto same_kernel = std::ranges::find(listed, wanted.kernel, &Choice::kernel);
  return same_kernel == listed.end() ? listed.front() : *same_kernel;
}

}  // namespace tensorop
