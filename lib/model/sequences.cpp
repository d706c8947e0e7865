#include "model/sequences.hpp"

#include <nlohmann/json.hpp>

#include "model/node_kinds.hpp"
#include "ops/common.hpp"

namespace tensorop {
namespace {

// Each part costs host memory, also if it is empty.
constexpr std::int64_t max_sequence_parts = 1 << 20;

class SequenceNode {
 public:
  SequenceNode(const Node& node, std::span<const ModelValue> inputs, NodeCalls& calls)
      : node_(node), inputs_(inputs), calls_(calls) {}

  ModelValue construct() {
    std::vector<ModelValue> elements;
    for (std::size_t place = 0; place < inputs_.size(); ++place) insert_at(elements, place, tensor(place));
    return sequence_of(std::move(elements));
  }

  ModelValue at() { return sequence()[position(1, std::ssize(sequence()) - 1)]; }

  ModelValue insert() {
    const std::size_t length = sequence().size();
    const std::size_t place = given(2) ? position(2, std::ssize(sequence())) : length;
    ModelValue longer =
        place == length && length == input(0).elements->size() ? input(0) : sequence_of(copy());
    insert_at(*longer.elements, place, tensor(1));
    ++longer.length;
    return longer;
  }

  ModelValue erase() {
    std::vector<ModelValue> elements = copy();
    if (elements.empty()) throw bad_input("the sequence is empty; wanted an element to erase");
    const std::int64_t last = std::ssize(elements) - 1;
    elements.erase(elements.begin() + (given(1) ? position(1, last) : last));
    return sequence_of(std::move(elements));
  }

  ModelValue length() { return scalar_of(DType::i64, std::ssize(sequence())); }

  ModelValue split() {
    const ModelValue& whole = tensor(0);
    const TensorInfo& info = whole.value.info();
    const std::size_t axis = resolve_axes("axis", {attribute("axis", 0)}, info).front();
    const Shape sizes = part_sizes(info.shape[axis]);
    if (sizes.empty() && info.shape[axis] == 0) return sequence_of({});
    std::vector<ModelValue> parts =
        calls_.compute_all("split", {{"axis", axis}, {"split", sizes}}, {&whole, 1});
    // ONNX ignores keepdims beside `split`, but ONNX Runtime heeds it for a scalar 1, and PyTorch has relied
    // on that.
    const bool one_each = !given(1) || (tensor(1).value.info().rank() == 0 &&
                                        integers_in(tensor(1), "'split'", 1).front() == 1);
    if (!one_each || attribute("keepdims", 1) != 0) return sequence_of(std::move(parts));
    Shape shape = info.shape;
    shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
    for (ModelValue& part : parts) part.value = part.value.reshaped(shape);
    return sequence_of(std::move(parts));
  }

  ModelValue concat() {
    if (!node_.attributes.contains("axis")) throw bad_input("the attribute 'axis' is missing");
    if (sequence().empty()) throw bad_input("the sequence is empty; wanted tensors to join");
    const std::int64_t axis = attribute("axis", 0);
    if (attribute("new_axis", 0) != 0) return calls_.stack(copy(), axis);
    // As in Concat, an empty tensor takes no part, whatever its shape.
    std::vector<ModelValue> parts = copy();
    std::erase_if(parts, [](const ModelValue& part) { return part.value.info().elements() == 0; });
    return calls_.compute("concat", {{"axis", axis}}, parts.empty() ? copy() : parts);
  }

  ModelValue optional() { return given(0) ? inputs_[0] : left_out(); }
  ModelValue has_element() { return scalar_of(DType::boolean, given(0) ? 1 : 0); }
  ModelValue get_element() { return input(0); }

 private:
  [[nodiscard]] bool given(std::size_t place) const {
    return place < inputs_.size() && !inputs_[place].is_absent();
  }

  [[nodiscard]] const ModelValue& input(std::size_t place) const {
    if (!given(place))
      throw bad_input("input {} is missing, or is an optional value that holds nothing", place + 1);
    return inputs_[place];
  }

  [[nodiscard]] const ModelValue& tensor(std::size_t place) const {
    require_tensors({&input(place), 1});
    return inputs_[place];
  }

  [[nodiscard]] std::span<const ModelValue> sequence() const { return elements_of(input(0)); }
  [[nodiscard]] std::vector<ModelValue> copy() const { return {sequence().begin(), sequence().end()}; }

  [[nodiscard]] std::int64_t attribute(const std::string& name, std::int64_t otherwise) const {
    const Shape values = integers_of(node_, name);
    if (values.size() > 1) throw bad_input("'{}' has {} entries; wanted one", name, values.size());
    return values.empty() ? otherwise : values.front();
  }

  /// A negative one counts from the sequence's end.
  [[nodiscard]] std::int64_t position(std::size_t place, std::int64_t most) const {
    const std::int64_t count = std::ssize(sequence());
    const std::int64_t wanted = integers_in(tensor(place), "the position", 1).front();
    if (wanted < -count || wanted > most)
      throw bad_input("the position is {}, which a sequence of {} does not have", wanted, count);
    return wanted < 0 ? wanted + count : wanted;
  }

  static void insert_at(std::vector<ModelValue>& elements, std::size_t place, const ModelValue& element) {
    const DType type = element.value.info().dtype;
    if (!elements.empty() && elements.front().value.info().dtype != type) {
      throw bad_input("a sequence of {} is given a tensor of {}; wanted one type",
                      name_of(elements.front().value.info().dtype), name_of(type));
    }
    elements.insert(elements.begin() + static_cast<std::ptrdiff_t>(place), element);
  }

  /// A list gives each part's extent, and a scalar that of all but the last.
  [[nodiscard]] Shape part_sizes(std::int64_t extent) const {
    if (given(1) && tensor(1).value.info().rank() > 0)
      return integers_in(tensor(1), "'split'",
                         std::min(tensor(1).value.info().elements(), max_sequence_parts));
    const std::int64_t size = given(1) ? integers_in(tensor(1), "'split'", 1).front() : 1;
    if (size < 1) throw bad_input("'split' is {}; wanted 1 or more", size);
    if (extent / size > max_sequence_parts)
      throw unsupported("it would make {} parts, and the limit is {}", extent / size, max_sequence_parts);
    Shape sizes(extent / size, size);
    if (extent % size != 0) sizes.push_back(extent % size);
    return sizes;
  }

  const Node& node_;
  std::span<const ModelValue> inputs_;
  NodeCalls& calls_;
};

const auto& sequence_operators() {
  static const std::map<std::string_view, ModelValue (SequenceNode::*)()> operators{
      {"SequenceConstruct", &SequenceNode::construct},
      {"SequenceEmpty", &SequenceNode::construct},
      {"SequenceAt", &SequenceNode::at},
      {"SequenceInsert", &SequenceNode::insert},
      {"SequenceErase", &SequenceNode::erase},
      {"SequenceLength", &SequenceNode::length},
      {"SplitToSequence", &SequenceNode::split},
      {"ConcatFromSequence", &SequenceNode::concat},
      {"Optional", &SequenceNode::optional},
      {"OptionalHasElement", &SequenceNode::has_element},
      {"OptionalGetElement", &SequenceNode::get_element}};
  return operators;
}

}  // namespace

bool is_sequence_operator(std::string_view op_type) {
  return sequence_operators().contains(op_type);
}

ModelValue run_sequence_node(const Node& node, std::span<const ModelValue> inputs, NodeCalls& calls) {
  return std::invoke(sequence_operators().at(node.op_type), SequenceNode(node, inputs, calls));
}

ModelValue sequence_of(std::vector<ModelValue> elements) {
  ModelValue sequence = left_out();
  sequence.length = elements.size();
  sequence.elements = std::make_shared<std::vector<ModelValue>>(std::move(elements));
  return sequence;
}

std::span<const ModelValue> elements_of(const ModelValue& sequence) {
  if (!sequence.elements)
    throw bad_input("an input is {}; wanted a sequence", describe(sequence.value.info()));
  return std::span(*sequence.elements).first(sequence.length);
}

std::string element_name(const std::string& sequence, std::size_t position) {
  return fmt::format("{}.{}", sequence, position);
}

std::vector<NamedValue> tensors_in(const std::string& name, const ModelValue& held) {
  if (held.is_absent()) return {};
  if (!held.elements) return {{name, held.value}};
  std::vector<NamedValue> tensors;
  for (const ModelValue& element : elements_of(held))
    tensors.push_back({element_name(name, tensors.size()), element.value});
  return tensors;
}

}  // namespace tensorop
