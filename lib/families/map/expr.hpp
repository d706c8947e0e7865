#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "tensor/dtype.hpp"
#include "tensor/scalar.hpp"

namespace tensorop {

struct Formula;

/// A number that a formula takes beside its inputs. It is an argument of the launch, so that another value
/// needs no other program.
struct Constant {
  DType dtype = DType::f32;
  Bits bits = 0;
};

/// An element-wise expression: a tree of the formulas in formula_table.cpp, over numbered inputs and
/// constants. Each node has a type, to which its result is rounded or wrapped, as if it were stored and read
/// again. Copies share their nodes, and a node with several users is computed once.
class Expr {
 public:
  enum class Kind { input, constant, formula };

  static Expr input(int index, DType type);
  static Expr constant(Constant number);
  /// The table's row of that name, whose parameters come last among the operands. Throws `unsupported` where
  /// there is no such row, or it takes another number of operands.
  static Expr apply(std::string_view formula, std::vector<Expr> operands, DType result);

  /// With `inputs[i]`, which must have the same type, in the place of each input i.
  [[nodiscard]] Expr substituted(std::span<const Expr> inputs) const;
  /// This expression of one input, applied to another's result.
  [[nodiscard]] Expr of(const Expr& inner) const { return substituted({&inner, 1}); }

  [[nodiscard]] Kind kind() const { return node_->kind; }
  [[nodiscard]] DType type() const { return node_->type; }
  [[nodiscard]] int input_index() const { return node_->index; }
  [[nodiscard]] Bits constant_bits() const { return node_->bits; }
  [[nodiscard]] const Formula& formula() const { return *node_->formula; }
  [[nodiscard]] const std::vector<Expr>& operands() const { return node_->operands; }

  /// Each node once, after its operands.
  [[nodiscard]] std::vector<Expr> nodes() const;
  /// The numbers of the inputs that it reads, in ascending order.
  [[nodiscard]] std::vector<int> inputs() const;

  /// By identity: two expressions are equal if one is a copy of the other.
  auto operator<=>(const Expr&) const = default;

 private:
  struct Node {
    Kind kind = Kind::input;
    DType type = DType::f32;
    int index = 0;
    Bits bits = 0;
    const Formula* formula = nullptr;
    std::vector<Expr> operands;
  };

  explicit Expr(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

  std::shared_ptr<const Node> node_;
};

/// One formula of inputs 0, 1 and so on, which have these types, and then of the constants.
Expr formula_expr(std::string_view formula, std::span<const DType> inputs, DType result,
                  std::span<const Constant> constants = {});

}  // namespace tensorop
