#pragma once

// Operations on values whose types and shapes are known. It knows no file format. A transpose, a slice or a
// reshape is no operation here, but the view through which an operation reads a value.

#include <map>
#include <nlohmann/json.hpp>

#include "families/copy/strided_view.hpp"
#include "ops/operation.hpp"

namespace tensorop::fusion {

inline constexpr int none = -1;

/// A tensor, as some elements of one of the graph's values.
struct View {
  int value = none;  ///< `none` for an input that is left out.
  StridedView places;
  TensorInfo info = TensorInfo::none();
  int origin = none;  ///< The node that moved the elements, for naming a copy of them.

  [[nodiscard]] const Shape& shape() const { return info.shape; }
  [[nodiscard]] View reshaped(Shape shape) const {
    return {value, places, {info.dtype, std::move(shape)}, origin};
  }
  /// Whatever the shapes.
  [[nodiscard]] bool has_elements_of(const View& other) const {
    return value == other.value && places == other.places;
  }
};

struct Op {
  std::shared_ptr<const Operation> operation;  ///< Null for what fusion cannot see into, and must keep.
  std::shared_ptr<const Json> params;
  std::vector<View> inputs;
  std::vector<int> outputs;
  int origin = none;           ///< The node that it is named after.
  std::vector<int> merged;     ///< Of a group: the origins of all its steps.
  bool checks_values = false;  ///< Whether it runs for its preconditions, even if nothing reads its outputs.

  [[nodiscard]] bool is(std::string_view name) const { return operation && operation->name == name; }
};

struct GraphValue {
  TensorInfo info;
  bool constant = false;
  int maker = none;  ///< The op.
  int name = none;   ///< The caller's number for it, if no operation makes it.
  /// Of a constant that no op makes.
  std::function<Tensor()> data;
};

class Graph {
 public:
  std::vector<GraphValue> values;
  std::vector<Op> ops;  ///< Each after those that make its inputs.
  /// Where the caller's tensors are, by its numbers for them, as long as they are computed.
  std::map<int, View> named;
  int origin = none;          ///< What new ops get.
  bool has_constants = true;  ///< If not, even what an op makes of no inputs is work for every run.

  View add_value(GraphValue value);
  View add_constant(const Tensor& tensor);
  /// One number in every element.
  View filled(const TensorInfo& info, double number);
  /// With new values as its outputs, which it returns.
  std::vector<View> add_op(Op op, std::span<const GraphValue> outputs = {});
  /// An operator's first output. Throws `bad_input` for a call that is not valid.
  View call(std::string_view op, std::vector<View> inputs, const Json& params = Json::object());
  /// So many of its outputs, or those that it must have.
  std::vector<View> call_all(std::string_view op, std::vector<View> inputs, const Json& params,
                             int outputs = 0);
  View cast(const View& view, DType type);

  [[nodiscard]] View whole(int value) const;
  [[nodiscard]] bool is_whole(const View& view) const;
  [[nodiscard]] bool is_constant(const View& view) const {
    return view.value == none || values[view.value].constant;
  }
  /// Null for a value that no operation makes. It holds until the next op is added.
  [[nodiscard]] const Op* maker(const View& view) const;
  /// The elements of a constant of the file, if they are few.
  [[nodiscard]] std::optional<Tensor> data_of(const View& view) const;
  /// The number that such a constant has in every element.
  [[nodiscard]] std::optional<double> number_in(const View& view) const;

  /// Some of a view's elements. Where strides cannot say which, the view is copied first.
  View viewed(const View& view, const StridedView& places, Shape shape);
  View transposed(const View& view, const Shape& perm);
  /// `count` positions along an axis, `step` apart.
  View sliced(const View& view, std::size_t axis, std::int64_t first, std::int64_t count,
              std::int64_t step = 1);
  View broadcast(const View& view, const Shape& shape);
  /// The same elements as a value of their own.
  View copied(const View& view);

  /// Has the ops from this one on run for their preconditions, unless those are only the kernels' limits.
  void keep_checks_from(std::size_t first_op);
  /// The ops that have no operation or that check values, and all that they depend on.
  [[nodiscard]] std::vector<bool> needed_ops() const;
  /// For each value, the needed ops that read it, once for each input.
  [[nodiscard]] std::vector<std::vector<int>> users() const;
};

/// The same elements, if strides can say where they are.
std::optional<View> try_view(const View& view, const StridedView& places, Shape shape);

}  // namespace tensorop::fusion
