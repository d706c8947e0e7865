#include "ops/gemm/einsum_equation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <set>

#include "tensor/error.hpp"

namespace tensorop {
namespace {

using reference::Einsum;
using reference::Labels;

constexpr std::string_view ellipsis = "...";

// A letter is its own label. The axes of an ellipsis are -1 for the last, -2 for the one before, and so on.
Labels labels_in(std::string_view term, int ellipsis_axes) {
  const std::size_t dots = term.find(ellipsis);
  Labels labels;
  for (std::size_t i = 0; i < term.size(); ++i) {
    if (i == dots) {
      for (int axis = -ellipsis_axes; axis < 0; ++axis) labels.push_back(axis);
      i += ellipsis.size() - 1;
    } else if (std::isalpha(static_cast<unsigned char>(term[i])) != 0) {
      labels.push_back(term[i]);
    } else {
      throw bad_input("the equation has the term '{}'; wanted letters, and at most one '...'", term);
    }
  }
  return labels;
}

void add_operand(std::string_view term, const TensorInfo& input, Einsum& form) {
  const Labels labels = labels_in(term, input.rank() - static_cast<int>(labels_in(term, 0).size()));
  if (labels.size() != input.shape.size())
    throw bad_input("input {} is {}, and its term '{}'; wanted a letter for each axis",
                    form.operands.size() + 1, describe(input), term);
  for (std::size_t axis = 0; axis < labels.size(); ++axis) {
    const std::int64_t extent = input.shape[axis];
    std::int64_t& known = form.extents.try_emplace(labels[axis], extent).first->second;
    const std::int64_t in_this_term = input.shape[std::ranges::find(labels, labels[axis]) - labels.begin()];
    if (in_this_term != extent || (known != extent && known != 1 && extent != 1)) {
      throw bad_input(
          "'{}' stands for the extents {} and {}; wanted them equal, or 1 in one input",
          labels[axis] < 0 ? std::string(ellipsis) : std::string(1, static_cast<char>(labels[axis])),
          in_this_term != extent ? in_this_term : known, extent);
    }
    if (extent != 1) known = extent;
  }
  form.operands.push_back(labels);
}

Labels output_labels(std::optional<std::string_view> term, const Einsum& form) {
  const int ellipsis_axes = form.extents.empty() ? 0 : std::max(0, -form.extents.begin()->first);
  Labels labels;
  if (!term) {
    for (const auto& [label, extent] : form.extents) {
      std::ptrdiff_t uses = 0;
      for (const Labels& operand : form.operands) uses += std::ranges::count(operand, label);
      if (label < 0 || uses == 1) labels.push_back(label);
    }
    return labels;
  }
  labels = labels_in(*term, ellipsis_axes);
  for (const int label : labels) {
    if (!form.extents.contains(label) || std::ranges::count(labels, label) > 1)
      throw bad_input("the result's term '{}' has '{}'; wanted only letters of the inputs, each once", *term,
                      static_cast<char>(label));
  }
  return labels;
}

// Greedily, so that what is kept after each step is small.
void choose_order(Einsum& form) {
  std::vector<int> left(form.operands.size());
  std::iota(left.begin(), left.end(), 0);
  std::set<int> held;
  while (!left.empty()) {
    const auto kept_with = [&](int next) {
      std::set<int> kept = held;
      kept.insert(form.operands[next].begin(), form.operands[next].end());
      std::erase_if(kept, [&](int label) {
        const auto has_it = [&](int other) {
          return other != next && std::ranges::count(form.operands[other], label) > 0;
        };
        return std::ranges::count(form.output, label) == 0 && std::ranges::none_of(left, has_it);
      });
      return kept;
    };
    const int next = form.operands.size() < 3 ? left.front() : std::ranges::min(left, {}, [&](int one) {
      double size = 1;
      for (const int label : kept_with(one)) size *= static_cast<double>(form.extents.at(label));
      return size;
    });
    held = kept_with(next);
    form.steps.push_back({next, {held.begin(), held.end()}});
    std::erase(left, next);
  }
}

}  // namespace

Einsum parse_einsum(std::string_view equation, std::span<const TensorInfo> inputs) {
  constexpr std::size_t most_inputs = 64;
  std::string text(equation);
  std::erase(text, ' ');
  const std::size_t arrow = text.find("->");
  std::string_view terms = std::string_view(text).substr(0, arrow);
  const auto count = static_cast<std::size_t>(std::ranges::count(terms, ',')) + 1;
  if (count != inputs.size() || count > most_inputs)
    throw bad_input("the equation has {} terms for {} inputs; wanted one for each, and at most {}", count,
                    inputs.size(), most_inputs);
  Einsum form;
  for (const TensorInfo& input : inputs) {
    const std::size_t comma = terms.find(',');
    add_operand(terms.substr(0, comma), input, form);
    terms.remove_prefix(comma + 1);
  }
  form.output = output_labels(
      arrow == std::string::npos ? std::nullopt : std::optional(std::string_view(text).substr(arrow + 2)),
      form);
  choose_order(form);
  return form;
}

}  // namespace tensorop
