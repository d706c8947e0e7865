#include "harness/cases/literal_types.hpp"

#include <algorithm>

#include "io/formats/literal.hpp"
#include "ops/registry.hpp"
#include "runtime/host_reference.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

struct LiteralChoice {
  std::size_t place;
  std::vector<DType> types;  // The likeliest first.
};

bool holds(DType type, const std::string& literal) try {
  open_literal(literal, type);
  return true;
} catch (const Error&) {
  return false;
}

// Whether it is written as whole numbers, some of which f32 would round. 1e8 is written as a float.
bool has_long_integers(const std::string& literal) {
  if (literal.find_first_of(".eE") != std::string::npos || !holds(DType::i64, literal)) return false;
  const Tensor whole = open_literal(literal, DType::i64).load();
  for (std::int64_t i = 0; i < whole.elements(); ++i) {
    if (std::abs(whole.value(i)) > 0x1p24) return true;
  }
  return false;
}

// Whether rounding the literal to f32 first would change what it is cast to.
bool f32_spoils_cast(const std::string& literal, const Json& params) try {
  const auto result_from = [&](DType type) {
    const std::array inputs{open_literal(literal, type).load()};
    return reference_output(configure(find_operator("cast"), params, infos_of(inputs)), inputs, 0);
  };
  return !std::ranges::equal(result_from(DType::f32).bytes(), result_from(DType::f64).bytes());
} catch (const Error&) {
  return false;
}

std::vector<DType> likely_types(const OperatorSchema& schema, const Json& params,
                                const std::map<std::size_t, std::string>& literals,
                                const std::vector<TensorInfo>& inputs, std::size_t place) {
  std::vector<DType> types;
  const auto add = [&](DType type) {
    if (std::ranges::count(types, type) == 0) types.push_back(type);
  };
  const std::string words = fold_name(literals.at(place));
  if (words.find("true") != std::string::npos || words.find("false") != std::string::npos)
    add(DType::boolean);
  // Scales are f32 and indices i64, whatever the data; the operator's example says where they stand.
  if (place < schema.example.inputs.size()) {
    if (place > 0 && schema.example.inputs[place].starts_with("rand:f32:")) add(DType::f32);
    if (schema.example.inputs[place].starts_with("rand:i64:")) add(DType::i64);
  }
  // A condition does not make its values bool.
  for (std::size_t other = 0; other < inputs.size(); ++other) {
    if (!literals.contains(other) && !inputs[other].absent && inputs[other].dtype != DType::boolean)
      add(inputs[other].dtype);
  }
  if (std::ranges::any_of(literals, [](const auto& one) { return has_long_integers(one.second); })) {
    add(DType::i64);
    add(DType::f64);
  }
  if (schema.name == "cast" && f32_spoils_cast(literals.at(place), params)) add(DType::f64);
  for (const DType type : {DType::f32, DType::i64, DType::u8, DType::i8, DType::i32}) add(type);
  std::ranges::for_each(all_dtypes, add);
  return types;
}

class TypeSearch {
 public:
  TypeSearch(std::vector<TensorInfo>& inputs, const std::function<bool()>& accepts)
      : inputs_(inputs), accepts_(accepts) {}

  bool finds(std::span<const LiteralChoice> choices) {
    for (std::size_t detours = 0; detours <= all_dtypes.size() * choices.size(); ++detours) {
      if (finds(choices, detours)) return true;
    }
    return false;
  }

 private:
  // Among the combinations whose places in the lists add up to `detours`.
  // NOLINTNEXTLINE(misc-no-recursion): as deep as there are literals.
  bool finds(std::span<const LiteralChoice> choices, std::size_t detours) {
    if (--tries_left_ < 0) return false;
    if (choices.empty()) return detours == 0 && accepts_();
    const LiteralChoice& next = choices.front();
    for (std::size_t i = choices.size() == 1 ? detours : 0; i <= detours && i < next.types.size(); ++i) {
      inputs_[next.place].dtype = next.types[i];
      if (finds(choices.subspan(1), detours - i)) return true;
    }
    return false;
  }

  std::vector<TensorInfo>& inputs_;
  const std::function<bool()>& accepts_;
  int tries_left_ = 20'000;
};

}  // namespace

void choose_literal_types(const OperatorSchema& schema, const Json& params,
                          const std::map<std::size_t, std::string>& literals, std::vector<TensorInfo>& inputs,
                          const std::function<bool()>& accepts) {
  std::vector<LiteralChoice> all;
  std::vector<LiteralChoice> holding;
  for (const auto& literal : literals) {
    all.push_back({literal.first, likely_types(schema, params, literals, inputs, literal.first)});
    std::erase_if(holding.emplace_back(all.back()).types,
                  [&](DType type) { return !holds(type, literal.second); });
  }
  if (all.empty() || TypeSearch(inputs, accepts).finds(holding) || TypeSearch(inputs, accepts).finds(all))
    return;
  // Where the fault is a shape or a parameter, it must not be blamed on a type that we chose.
  for (const LiteralChoice& choice : all) inputs[choice.place].dtype = choice.types.front();
}

}  // namespace tensorop
