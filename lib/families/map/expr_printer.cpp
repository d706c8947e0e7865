#include "families/map/expr_printer.hpp"

#include <fmt/args.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>
#include <stdexcept>

#include "families/map/formula_table.hpp"
#include "families/map/formulas.hpp"

namespace tensorop {
namespace {

using terms::Term;

std::string_view register_type(DType type) {
  if (is_float(type)) return "Real";
  if (type == DType::boolean) return "bool";
  if (size_of(type) == 8) return "Wide";
  return is_signed_integer(type) ? "int" : "uint";
}

// A term as a list in which equal terms are one entry, and each comes after its operands.
class Listing {
 public:
  explicit Listing(const Term& result) { add(result); }

  [[nodiscard]] unsigned library() const { return library_; }
  [[nodiscard]] bool computes_in(DType type) const {
    return std::ranges::any_of(entries_, [&](const Entry& entry) { return entry.node->type == type; });
  }

  // A term with several users gets a variable. The others stay in their user, where a branch may skip them.
  [[nodiscard]] std::string statements(DType real) const {
    std::string text;
    std::vector<std::string> printed;
    for (const auto& [node, operands, users] : entries_) {
      fmt::dynamic_format_arg_store<fmt::format_context> texts;
      for (const std::size_t operand : operands) texts.push_back(printed[operand]);
      std::string code = node->kind == Term::Node::Kind::literal ? real_literal(real, node->number)
                                                                 : fmt::vformat(node->pattern, texts);
      if (users > 1 && !operands.empty()) {
        text += fmt::format("{} t{} = {}; ", register_type(node->type), printed.size(), code);
        code = fmt::format("t{}", printed.size());
      }
      printed.push_back(std::move(code));
    }
    return text + "return " + printed.back();
  }

 private:
  struct Entry {
    const Term::Node* node;
    std::vector<std::size_t> operands;
    int users = 0;
  };

  std::size_t add(const Term& term) {
    const Term::Node& node = term.node();
    if (const auto known = places_.find(&node); known != places_.end()) return known->second;
    std::vector<std::size_t> operands;
    for (const Term& operand : node.operands) operands.push_back(add(operand));
    const auto [place, is_new] =
        distinct_.try_emplace({node.type, node.pattern, node.number, operands}, entries_.size());
    if (is_new) {
      for (const std::size_t operand : operands) ++entries_[operand].users;
      entries_.push_back({&node, operands});
      library_ |= node.library;
    }
    return places_[&node] = place->second;
  }

  std::vector<Entry> entries_;
  std::map<const Term::Node*, std::size_t> places_;
  std::map<std::tuple<DType, std::string_view, double, std::vector<std::size_t>>, std::size_t> distinct_;
  unsigned library_ = 0;
};

// Whether each result is some input's bits, whatever they mean.
bool only_moves_bits(const Expr& node) {
  if (node.kind() != Expr::Kind::formula) return true;
  const DType from = node.operands().back().type();
  const bool keeps_bits = from == node.type() || (is_integer(from) && is_integer(node.type()) &&
                                                  width_of(from) == width_of(node.type()));
  return keeps_bits && (node.formula().name == "cast" || node.formula().name == "where");
}

// The expressions of one launch, which share its constants and its library.
class ExprPrinter {
 public:
  explicit ExprPrinter(bool linked = false) : linked_(linked) {}

  // `input` gives the element for an input's node, and `returned` what the function makes of the result.
  void add(const Expr& expr, Term (*input)(const Expr&), Term (*returned)(const Term&)) {
    for (const Expr& node : expr.nodes()) {
      if (elements_.contains(node)) continue;
      nodes_.push_back(node);
      elements_.emplace(node, node.kind() == Expr::Kind::input      ? input(node)
                              : node.kind() == Expr::Kind::constant ? constant(node)
                                                                    : applied(node));
    }
    listings_.emplace_back(results_.emplace_back(returned(elements_.at(expr))));
  }

  [[nodiscard]] unsigned library() const {
    unsigned all = 0;
    for (const Listing& listing : listings_) all |= listing.library();
    return all;
  }

  // Defines what the statements of each expression rely on, and returns them.
  [[nodiscard]] std::vector<std::string> finish(const Features& features, LaunchBuilder& launch) const {
    const unsigned library = this->library();
    const DType real = require_types(library, features, launch);
    const bool shares_functions = launch.defines("EXPONENTIALS");
    if ((library & terms::exponentials) != 0) launch.define("EXPONENTIALS", 1);
    if ((library & terms::trigonometry) != 0) launch.define("TRIGONOMETRY", 1);
    if ((library & terms::integer_powers) != 0) launch.define("INTEGER_POWERS", 1);
    if (std::ranges::any_of(nodes_, is_narrow_float, &Expr::type)) launch.define("NARROW_FLOATS", 1);
    if (real == DType::f32 && wants_short_forms_ && !wants_full_forms_ && !(linked_ && shares_functions))
      launch.define("SHORT_RESULT", 1);
    if (!linked_ && every_formula(reads_only_f16)) launch.define("NO_SUBNORMALS", 1);
    if (!words_.empty()) launch.bits_arguments("constant", words_);
    std::vector<std::string> bodies;
    for (const Listing& listing : listings_) bodies.push_back(listing.statements(real));
    return bodies;
  }

  [[nodiscard]] bool has_one_arithmetic() const {
    const auto is_narrow = [](const Expr& node) {
      return node.kind() == Expr::Kind::formula && is_float(node.type()) && node.type() != DType::f64;
    };
    const bool may_be_double =
        has_type(DType::f64) || (listings_.front().library() & terms::integer_powers) != 0;
    return !(wants_short_forms_ && wants_full_forms_) &&
           !(may_be_double && std::ranges::any_of(nodes_, is_narrow));
  }

 private:
  static bool reads_only_f16(const Expr& node) {
    return std::ranges::all_of(node.operands(), [](const Expr& operand) {
      return operand.kind() == Expr::Kind::constant || operand.type() == DType::f16;
    });
  }

  [[nodiscard]] bool every_formula(bool (*holds)(const Expr&)) const {
    return std::ranges::all_of(
        nodes_, [&](const Expr& node) { return node.kind() != Expr::Kind::formula || holds(node); });
  }

  [[nodiscard]] bool has_type(DType type) const {
    return std::ranges::count(nodes_, type, &Expr::type) > 0 ||
           std::ranges::any_of(listings_, [&](const Listing& listing) { return listing.computes_in(type); });
  }

  // Returns the type that Real stands for.
  DType require_types(unsigned library, const Features& features, LaunchBuilder& launch) const {
    if (!features.int64 && std::ranges::all_of(nodes_, only_moves_bits)) return DType::f32;
    // An integer's power may have more digits than f32.
    const bool wants_double = (library & terms::integer_powers) != 0 && features.float64;
    const DType real = has_type(DType::f64) || wants_double ? DType::f64 : DType::f32;
    launch.require_arithmetic(real, features);
    for (const DType type : {DType::i64, DType::u64}) {
      if (has_type(type)) launch.require_arithmetic(type, features);
    }
    return real;
  }

  Term constant(const Expr& node) {
    const auto word = [&](Bits value) {
      words_.push_back(static_cast<std::uint32_t>(value));
      return Term(DType::u32, fmt::format("to_uint(arg_constant({}))", words_.size() - 1));
    };
    const Term low = word(node.constant_bits());
    if (size_of(node.type()) < 8) return terms::element(node.type(), low);
    return terms::element(node.type(),
                          {DType::u64, "make_wide({}, {})", {low, word(node.constant_bits() >> 32)}});
  }

  // A compiler that saw through a step's result could fuse its multiplication with the next one's addition.
  Term hidden(const Expr& node) {
    const Term& value = elements_.at(node);
    if (linked_ || node.kind() != Expr::Kind::formula || !is_float(node.type()) || size_of(node.type()) < 4)
      return value;
    const Term zero = constant(Expr::constant({terms::word_type(node.type()), 0}));
    return terms::element(node.type(), bits(value) ^ zero);
  }

  Term applied(const Expr& node) {
    std::vector<Term> operands;
    for (const Expr& operand : node.operands()) operands.push_back(hidden(operand));
    const Term result = evaluated(node.formula(), operands, node.type());
    // What it would be computed with by itself.
    const unsigned library =
        Listing(evaluated(node.formula(), placeholders_for(node), node.type())).library();
    const bool is_short =
        is_float(node.type()) && size_of(node.type()) == 2 && (library & terms::full_precision) == 0;
    if ((library & (terms::exponentials | terms::short_forms)) != 0)
      (is_short ? wants_short_forms_ : wants_full_forms_) = true;
    return result;
  }

  static std::vector<Term> placeholders_for(const Expr& node) {
    std::vector<Term> operands;
    for (const Expr& operand : node.operands())
      operands.push_back(terms::element(operand.type(), {terms::word_type(operand.type()), "x"}));
    return operands;
  }

  bool linked_;
  bool wants_short_forms_ = false;
  bool wants_full_forms_ = false;
  std::vector<Expr> nodes_;
  std::map<Expr, Term> elements_;
  std::vector<Term> results_;  // They keep alive what the listings point to.
  std::vector<Listing> listings_;
  std::vector<std::uint32_t> words_;
};

Term stored_input(const Expr& node) {
  const std::string name = fmt::format("inputs[{}]", node.input_index());
  const bool wide = size_of(node.type()) == 8;
  return terms::element(node.type(), {terms::word_type(node.type()),
                                      wide ? fmt::format("make_wide({0}.x, {0}.y)", name) : name + ".x"});
}

Term stored_result(const Term& result) {
  return {DType::u32, size_of(result.type()) == 8 ? "wide_words({})" : "make_uint2({}, 0u)", {bits(result)}};
}

Term real_input(const Expr& node) {
  return converted(Term(node.type(), "x"), node.type());
}

// The same on pairs of f16, if f16_instructions.cl has all its rows. The constants are numbered as
// ExprPrinter numbers them.
std::optional<std::string> statements_on_pairs(const Expr& expr) {
  constexpr auto rows = std::to_array<std::string_view>({"add", "sub", "mul", "max", "min", "relu", "clip"});
  std::map<Expr, std::string> names;
  std::string text;
  int constants = 0;
  for (const Expr& node : expr.nodes()) {
    if (node.type() != DType::f16) return std::nullopt;
    std::string value = fmt::format("inputs[{}]", node.input_index());
    if (node.kind() == Expr::Kind::constant)
      value = fmt::format("to_uint(arg_constant({})) * 0x10001u", constants++);
    if (node.kind() == Expr::Kind::formula) {
      const std::string_view row = node.formula().name;
      if (std::ranges::count(rows, row) == 0 ||
          (node.formula().arity == Formula::any_arity && node.operands().size() != 2))
        return std::nullopt;
      std::vector<std::string> operands;
      for (const Expr& operand : node.operands()) operands.push_back(names.at(operand));
      value = fmt::format("pair_{}({})", row, fmt::join(operands, ", "));
    }
    const std::string name = fmt::format("p{}", names.size());
    text += fmt::format("uint {} = {}; ", name, value);
    names.emplace(node, name);
  }
  return text + "return " + names.at(expr);
}

}  // namespace

bool has_several_steps(const Expr& expr) {
  return std::ranges::count(expr.nodes(), Expr::Kind::formula, &Expr::kind) > 1;
}

bool is_long(const Expr& expr) {
  ExprPrinter printer;
  printer.add(expr, stored_input, stored_result);
  return printer.library() != 0;
}

bool keeps_bits_of_steps(const Expr& expr) {
  ExprPrinter printer;
  printer.add(expr, stored_input, stored_result);
  return !has_several_steps(expr) || printer.has_one_arithmetic();
}

void define_formula(const Expr& expr, bool linked, const Features& features, LaunchBuilder& launch) {
  ExprPrinter printer(linked);
  printer.add(expr, stored_input, stored_result);
  // Each step rounds, so that can take longer than the memory does.
  if (features.tensor_core_bytes > 0 && (linked || has_several_steps(expr)) &&
      std::ranges::count(expr.nodes(), DType::f16, &Expr::type) > 0) {
    launch.define("F16_INSTRUCTIONS", "\"f16_instructions.cl\"");
    if (const std::optional<std::string> on_pairs = linked ? statements_on_pairs(expr) : std::nullopt)
      launch.define("PAIR_FORMULA", *on_pairs);
  }
  launch.define("FORMULA", printer.finish(features, launch).front());
}

void define_activations(std::span<const Expr> functions, const Features& features, LaunchBuilder& launch) {
  ExprPrinter printer;
  for (const Expr& function : functions) {
    // The type of Real is the kernel's to choose.
    const std::vector<Expr> nodes = function.nodes();
    const auto input = std::ranges::find(nodes, Expr::Kind::input, &Expr::kind);
    if (input == nodes.end() ||
        (input->type() != DType::f64 && std::ranges::count(nodes, DType::f64, &Expr::type) > 0))
      throw std::logic_error("an activation needs an input, and no wider float than that");
    printer.add(function, real_input, terms::unrounded);
  }
  const std::vector<std::string> bodies = printer.finish(features, launch);
  std::string text;
  for (std::size_t i = 0; i + 1 < bodies.size(); ++i)
    text += fmt::format("if (which == {}) {{ {}; }} ", i, bodies[i]);
  launch.define("ACTIVATIONS", text + bodies.back());
}

}  // namespace tensorop
