#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "ops/schema.hpp"
#include "tensor/json.hpp"
#include "tensor/tensor.hpp"

namespace tensorop {

/// The values that an integer parameter may take, inclusive.
struct Bounds {
  std::int64_t least = INT64_MIN;
  std::int64_t most = INT64_MAX;
};

/// One call's parameters, of the kinds that the schema asks for and with its defaults filled in.
/// Whatever is wrong with one is thrown as `bad_input`.
class Params {
 public:
  Params(const OperatorSchema& schema, const Json& given, std::uint64_t seed = 0);

  [[nodiscard]] bool has(std::string_view name) const;
  /// Whether it has a value, and another than its default.
  [[nodiscard]] bool changed(std::string_view name) const;
  /// Whether a list was given as a bare number.
  [[nodiscard]] bool is_one_number(std::string_view name) const;

  [[nodiscard]] std::int64_t integer(std::string_view name, Bounds bounds = {}) const;
  [[nodiscard]] double real(std::string_view name) const;
  /// Refuses what is not finite in f32, or is below `least`.
  [[nodiscard]] double finite_real(std::string_view name, double least = -HUGE_VAL) const;
  /// The same, rounded to f32 unless the data is f64.
  [[nodiscard]] double real_beside(std::string_view name, DType data, double least = -HUGE_VAL) const;
  [[nodiscard]] std::vector<double> reals(std::string_view name) const;
  [[nodiscard]] DType type(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name) const;
  /// Text, or a choice as the schema spells it.
  [[nodiscard]] std::string text(std::string_view name) const;
  [[nodiscard]] Bits element(std::string_view name, DType type) const;

  /// Whether a number was given without a point or an exponent.
  [[nodiscard]] bool is_written_whole(std::string_view name) const;
  /// The parameter `seed`, which is filled in from the run's. One that is not whole counts by its bits.
  std::uint64_t seed();

  // These write the full list back, so that two spellings of one call report the same parameters.

  /// A list of any length; one number is a list of one.
  Shape integers(std::string_view name, Bounds bounds = {});
  /// A list of `count`, for which one number may stand. `meaning` explains the count: "one for each axis".
  Shape integers(std::string_view name, std::size_t count, std::string_view meaning, Bounds bounds = {});
  /// Supplies a default that depends on the inputs.
  void default_to(std::string_view name, const Shape& values);

  /// Takes over the values of the parameters of the same names, as another operator has written them back.
  void adopt(const Params& other);

  /// Every parameter that has a value, in the schema's order.
  [[nodiscard]] std::shared_ptr<const Json> filled() const;

 private:
  [[nodiscard]] const Json& value(std::string_view name) const;

  const OperatorSchema* schema_;
  std::shared_ptr<Json> values_;
  std::uint64_t run_seed_;
};

}  // namespace tensorop
