#include "runtime/candidates.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

bool has_all_of(const Choice& choice, const Choice& wanted) {
  return choice.kernel == wanted.kernel && std::ranges::includes(choice.settings, wanted.settings);
}

}  // namespace

std::optional<Candidate> parse_candidate(std::string_view text) {
  Candidate candidate;
  std::istringstream steps{std::string(text)};
  for (std::string step; std::getline(steps, step, ';');) {
    std::istringstream words(step);
    std::string word;
    if (!(words >> word)) continue;
    Choice& choice = candidate.emplace_back(word);
    while (words >> word) {
      const std::size_t equals = word.find('=');
      const auto value = parse_number<int>(word.substr(equals + 1));
      if (equals == std::string::npos || !value) return std::nullopt;
      choice.settings[word.substr(0, equals)] = *value;
    }
  }
  return candidate;
}

std::string text_of(const Candidate& candidate) {
  std::vector<std::string> texts;
  for (const Choice& choice : candidate) texts.push_back(choice.text());
  return fmt::format("{}", fmt::join(texts, "; "));
}

Candidates::Candidates(std::span<const Step> steps, const Features& features,
                       std::span<const std::string> excluded) {
  for (const Step& step : steps) choices_.push_back(choices_for(step.problem, features, excluded));
}

Candidate Candidates::default_candidate() const {
  Candidate candidate;
  for (const std::vector<Choice>& listed : choices_) candidate.push_back(listed.front());
  return candidate;
}

std::vector<std::string> Candidates::names() const {
  std::vector<std::vector<std::size_t>> alike;
  std::map<std::string, std::size_t> places;
  for (std::size_t step = 0; step < choices_.size(); ++step) {
    const auto [place, is_new] = places.try_emplace(text_of(choices_[step]), alike.size());
    (is_new ? alike.emplace_back() : alike[place->second]).push_back(step);
  }
  std::vector<std::string> names{text_of(default_candidate())};
  for (const std::vector<std::size_t>& steps : alike) {
    Candidate varied = default_candidate();
    for (const Choice& choice : std::span(choices_[steps.front()]).subspan(1)) {
      for (const std::size_t step : steps) varied[step] = choice;
      names.push_back(text_of(varied));
    }
  }
  return names;
}

std::optional<Candidate> Candidates::find(std::string_view text) const {
  const std::optional<Candidate> wanted = parse_candidate(text);
  if (!wanted || wanted->empty()) return std::nullopt;
  Candidate found = default_candidate();
  auto next = wanted->begin();
  for (std::size_t step = 0; step < found.size() && next != wanted->end(); ++step) {
    const auto match =
        std::ranges::find_if(choices_[step], [&](const Choice& one) { return has_all_of(one, *next); });
    if (match == choices_[step].end()) continue;
    found[step] = *match;
    ++next;
  }
  return next == wanted->end() ? std::optional(found) : std::nullopt;
}

}  // namespace tensorop
