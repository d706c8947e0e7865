#pragma once

// What operators lower to. A problem is a plain value that says what to compute, and nothing of how.
// Problems need not be tidy: the families merge axes and drop those of extent 1.

#include <concepts>
#include <memory>
#include <vector>

#include "plan/choice.hpp"
#include "tensor/tensor.hpp"

namespace tensorop {

/// One of an operation's values.
struct ValueId {
  enum class Kind { input, output, temporary };

  Kind kind = Kind::input;
  int index = 0;

  static constexpr ValueId input(int index) { return {Kind::input, index}; }
  static constexpr ValueId output(int index) { return {Kind::output, index}; }
  static constexpr ValueId temporary(int index) { return {Kind::temporary, index}; }

  auto operator<=>(const ValueId&) const = default;
};

/// The values that a problem reads and writes, in the order that its type names them.
struct Operands {
  std::vector<ValueId> reads;
  std::vector<ValueId> writes;
};

struct Destination;
class Sharder;

/// Any family's problem. Beside its type, a family declares
///
///   choices(problem, features)                 the ways to solve it, the default first
///   emit(problem, choice, destination)       its launches
///   add_stages(problem, operands, sharder)   its shards; without this, one that does not fit is refused
class Problem {
 public:
  template <typename Kind>
  requires(!std::same_as<Kind, Problem>)
      // NOLINTNEXTLINE(google-explicit-constructor): each kind is a problem.
      Problem(Kind kind)
      : held_(std::make_shared<const Held<Kind>>(std::move(kind))) {}

  /// Null for another kind.
  template <typename Kind>
  [[nodiscard]] const Kind* as() const {
    const auto* held = dynamic_cast<const Held<Kind>*>(held_.get());
    return held == nullptr ? nullptr : &held->kind;
  }

  [[nodiscard]] std::vector<Choice> list_choices(const Features& features) const {
    return held_->list_choices(features);
  }
  void add_launches(const Choice& choice, Destination& to) const { held_->add_launches(choice, to); }

  /// Returns false where the family has no way to shard it.
  bool add_shards(const Operands& operands, Sharder& sharder) const {
    return held_->add_shards(operands, sharder);
  }

 private:
  struct Interface {
    virtual ~Interface() = default;
    [[nodiscard]] virtual std::vector<Choice> list_choices(const Features& features) const = 0;
    virtual void add_launches(const Choice& choice, Destination& to) const = 0;
    virtual bool add_shards(const Operands& operands, Sharder& sharder) const = 0;
  };

  template <typename Kind>
  struct Held final : Interface {
    explicit Held(Kind given) : kind(std::move(given)) {}

    [[nodiscard]] std::vector<Choice> list_choices(const Features& features) const override {
      return choices(kind, features);
    }
    void add_launches(const Choice& choice, Destination& to) const override { emit(kind, choice, to); }
    bool add_shards(const Operands& operands, Sharder& sharder) const override {
      constexpr bool can = requires {
        add_stages(kind, operands, sharder);
      };
      if constexpr (can) add_stages(kind, operands, sharder);
      return can;
    }

    Kind kind;
  };

  std::shared_ptr<const Interface> held_;
};

/// One problem, with the values that it reads and writes.
struct Step {
  Problem problem;
  std::vector<ValueId> reads;
  std::vector<ValueId> writes;
};

/// A step that reads the first inputs and writes the first outputs.
Step step_on(Problem problem, std::size_t inputs, std::size_t outputs);

/// An output that holds an input's data before the steps run.
struct Preset {
  int output = 0;
  int input = 0;
  /// Whether the two may be one buffer in a repeated run, since the steps change nothing that they read.
  bool may_share = false;
};

/// An output's extent that is known only after the run, and for which its shape gives an upper bound. The
/// steps write the output densely for the true extent, and that extent as an i32 to the temporary `count`.
struct LateExtent {
  int output = 0;
  int axis = 0;
  ValueId count;
};

/// A whole operator. Its steps run in order; one that has nothing to write is skipped.
struct Lowering {
  std::vector<Step> steps;
  std::vector<Preset> presets;
  std::vector<TensorInfo> temporaries;
  std::vector<LateExtent> late_extents;

  /// A value that one step writes and later ones read.
  ValueId add_temporary(TensorInfo info) {
    temporaries.push_back(std::move(info));
    return ValueId::temporary(static_cast<int>(temporaries.size()) - 1);
  }
};

}  // namespace tensorop
