#include "model/inputs.hpp"

#include <fmt/ranges.h>

#include <set>

#include "io/formats/onnx_tensor.hpp"
#include "model/extent_formula.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

std::string input_list(const std::vector<Port>& ports) {
  std::vector<std::string> entries;
  for (const Port& port : ports)
    entries.push_back(fmt::format("'{}' ({})", printable(port.name, 200), describe(port)));
  return entries.empty() ? "none" : fmt::format("{}", fmt::join(entries, ", "));
}

void require_match(const Port& port, const PortSources& sources) {
  if (!sources) return;
  if (!port.is_sequence && sources->size() != 1) {
    throw bad_input("the model's input '{}' is {}, and is given {} tensors", printable(port.name, 200),
                    describe(port), sources->size());
  }
  // ONNX Runtime does not hold a sequence's elements to a declared shape, and ONNX's own tests rely on that.
  for (const TensorSource& source : *sources) {
    const TensorInfo& info = source.info;
    if (port.dtype.value_or(sources->front().info.dtype) == info.dtype &&
        (!port.shape || port.is_sequence || fits_declared(*port.shape, info.shape)))
      continue;
    throw bad_input("{} is {}, but the model's input '{}' is {}", source.name, describe(info),
                    printable(port.name, 200), describe(port));
  }
}

class InputBinder {
 public:
  InputBinder(const Model& model, const InputRequest& request)
      : model_(model), request_(request), required_(model.required_inputs()) {}

  ModelInputs bind() {
    if (std::ranges::count(request_.tensors, "-") > 1)
      throw bad_input("standard input ('-') can be read only once");
    take_arguments();
    if (!request_.archive.empty()) take_archive();
    if (request_.dumped != nullptr) {
      for (const Port& port : take_members(*request_.dumped)) dumped_.insert(port.slot);
    }
    for (const Port& port : missing()) {
      if (port.is_optional) take(port, std::nullopt);
    }
    learn_extents();
    if (request_.may_draw) draw_missing();
    make_empty_inputs();
    if (!request_.may_draw && !missing().empty())
      throw bad_input("{} needs a tensor for {}", model_.path, input_list(missing()));
    for (const Port& port : model_.graph.inputs) {
      if (sources_.contains(port.slot)) result_.add(port, sources_.at(port.slot), drawn_.contains(port.slot));
    }
    for (ModelInputs::Input& input : result_.inputs) {
      input.is_dumped = dumped_.contains(input.port.slot);
      if (!fitted_.contains(input.port.slot)) continue;
      input.channels = fitted_.at(input.port.slot).channels;
      input.stored_as = fitted_.at(input.port.slot).stored_as;
    }
    result_.seed = request_.seed;
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::vector<Port> missing() const {
    std::vector<Port> ports = required_;
    std::erase_if(ports, [&](const Port& port) { return sources_.contains(port.slot); });
    return ports;
  }

  // As for an operator, rand: draws by the input's place.
  PortSources open(const std::string& text, const Port& port) {
    if (port.is_optional && text == absent_input) return std::nullopt;
    const auto file = source_file(text);
    if (file) result_.files.push_back(*file);
    if ((port.is_sequence || port.is_optional) && file && file->extension() == ".pb")
      return open_sequence_or_optional(*file, port);
    const auto place = std::ranges::find(required_, port.slot, &Port::slot) - required_.begin();
    const SourceContext context{.seed = request_.seed,
                                .position = static_cast<int>(place),
                                .archives = &archives_,
                                .literal_type = port.dtype.value_or(DType::f32)};
    if (!port.is_sequence) {
      const TensorSource source = open_source(text, context);
      return {{request_.converts ? converted_for(source, port).source : source}};
    }
    std::vector<TensorSource> elements;
    for (const SourceListing::Entry& entry : list_sources(text, context).entries) {
      if (!entry.source) throw bad_input("{}", entry.error);
      elements.push_back(with_known_type(*entry.source, port.dtype));
    }
    return elements;
  }

  void take(const Port& port, const PortSources& sources) {
    require_match(port, sources);
    if (!sources_.try_emplace(port.slot, sources).second)
      throw bad_input("the input '{}' is given twice", printable(port.name, 200));
  }

  void take_arguments() {
    std::vector<std::string> unnamed;
    for (const std::string& text : request_.tensors) {
      const auto named = split_named(model_, text);
      const auto port = std::ranges::find(model_.graph.inputs, named ? named->first : no_slot, &Port::slot);
      if (port != model_.graph.inputs.end()) {
        take(*port, open(named->second, *port));
        continue;
      }
      const auto file = source_file(text);
      std::error_code error;
      if (const std::size_t equals = text.find('=');
          equals != std::string::npos && file && !exists(*file, error)) {
        throw bad_input("{} has no input '{}'; its inputs are {}", model_.path,
                        printable(text.substr(0, equals), 200), input_list(required_));
      }
      unnamed.push_back(text);
    }
    const std::vector<Port> ports = missing();
    if (unnamed.size() > ports.size()) {
      throw bad_input("{} tensors are given, but the inputs of {} are {}", request_.tensors.size(),
                      model_.path, input_list(required_));
    }
    for (std::size_t i = 0; i < unnamed.size(); ++i) take(ports[i], open(unnamed[i], ports[i]));
  }

  /// Returns the ports that it has given tensors.
  std::vector<Port> take_members(const NamedSources& members) {
    std::vector<Port> taken;
    for (const Port& port : model_.graph.inputs) {
      PortSources sources = members_for(port, members);
      if (!sources || sources_.contains(port.slot)) continue;
      for (TensorSource& source : *sources)
        source = (fitted_[port.slot] = fitted_to(source, port, request_.forms, request_.dims)).source;
      take(port, sources);
      taken.push_back(port);
    }
    return taken;
  }

  void take_archive() {
    const Members members = open_members(model_, request_.archive, request_.forms.renames, result_.files);
    const auto has_member = [&](const Port& port) { return members_for(port, members.sources).has_value(); };
    if (std::ranges::none_of(model_.graph.inputs, has_member)) {
      throw bad_input("--inputs {} has no member that is named as one of the missing inputs: {}",
                      request_.archive, input_list(missing()));
    }
    MemberRecord record{request_.archive};
    for (const Port& port : take_members(members.sources)) {
      std::ranges::copy_if(members.record.matched, std::back_inserter(record.matched),
                           [&](const auto& pair) { return pair.second == port.name; });
      if (fitted_.at(port.slot).channels != Channels::in_place) record.transposed.push_back(port.name);
      if (fitted_.at(port.slot).stored_as) record.converted.push_back(port.name);
    }
    // Where all inputs are there, the rest may be the outputs of a step before.
    if (!missing().empty() && request_.dumped == nullptr) record.unmatched = members.record.unmatched;
    result_.notes = record.notes();
  }

  // A symbol that a given input fixes holds for the drawn ones too.
  void learn_extents() {
    std::set<std::string> symbols;
    for (const Port& port : required_) {
      for (std::size_t axis = 0; port.shape && axis < port.shape->size(); ++axis) {
        const std::string& symbol = (*port.shape)[axis].symbol;
        if (symbol.empty()) continue;
        symbols.insert(symbol);
        std::ranges::move(symbols_in(symbol), std::inserter(symbols, symbols.end()));
        if (!sources_.contains(port.slot) || !sources_.at(port.slot) || port.is_sequence) continue;
        const TensorInfo& given = sources_.at(port.slot).value().front().info;
        const std::int64_t extent = given.shape[axis];
        extents_.try_emplace(symbol, extent);
        if (request_.dims.contains(symbol) && request_.dims.at(symbol) != extent) {
          throw bad_input("--dim {}={} contradicts the input '{}', which is {}", printable(symbol),
                          request_.dims.at(symbol), printable(port.name, 200), describe(given));
        }
      }
    }
    for (const auto& [symbol, extent] : request_.dims) {
      if (!symbols.contains(symbol)) {
        throw bad_input("--dim names '{}', which is no symbolic extent of an input: {}", printable(symbol),
                        input_list(required_));
      }
      extents_[symbol] = extent;
    }
  }

  // As the builders of language models name it.
  [[nodiscard]] bool has_cache() const {
    return std::ranges::any_of(required_,
                               [](const Port& port) { return port.name.starts_with("past_key_values."); });
  }

  // A symbol that nothing fixes counts as 1, and joins `assumed`.
  TensorInfo declared_info(const Port& port, std::set<std::string>& assumed) {
    TensorInfo info{port.dtype.value()};
    const auto value_of = [&](const std::string& symbol) -> std::int64_t {
      if (extents_.contains(symbol)) return extents_[symbol];
      assumed.insert(symbol.empty() ? fmt::format("axis {} of '{}'", info.rank(), printable(port.name))
                                    : printable(symbol));
      return 1;
    };
    for (const auto& [size, symbol] : port.shape.value()) {
      const bool is_total = symbol == "total_sequence_length" && has_cache();
      const auto extent =
          size ? size
          : extents_.contains(symbol)
              ? extents_[symbol]
              : extent_of(is_total ? "past_sequence_length + sequence_length" : symbol, value_of);
      if (!extent)
        throw bad_input("the extent '{}' of '{}' is negative or too large", printable(symbol),
                        printable(port.name, 200));
      info.shape.push_back(*extent);
    }
    check_shape(info, fmt::format("the input '{}'", printable(port.name, 200)));
    return info;
  }

  // Such as a language model's cache before its first step.
  void make_empty_inputs() {
    std::set<std::string> assumed;
    for (const Port& port : missing()) {
      if (!port.dtype || !port.shape || port.is_sequence) continue;
      std::set<std::string> own;
      const TensorInfo info = declared_info(port, own);
      if (info.elements() > 0) continue;
      take(port, {{{.name = "an empty tensor", .format = "empty", .info = info, .load = [info] {
                      return Tensor(info);
                    }}}});
      assumed.merge(own);
    }
    note_assumed(assumed);
  }

  void note_assumed(const std::set<std::string>& assumed) {
    if (assumed.empty()) return;
    result_.notes.push_back(
        fmt::format("taking 1 for {}; --dim NAME=N sets a symbolic extent", fmt::join(assumed, ", ")));
  }

  void draw_missing() {
    std::vector<std::string> drawn;
    std::set<std::string> assumed;
    for (const Port& port : missing()) {
      if (!port.unsupported.empty()) continue;
      if (!port.dtype || !port.shape)
        throw bad_input("{} does not say enough to draw {}; give a tensor", model_.path, input_list({port}));
      const TensorInfo info = declared_info(port, assumed);
      // A language model counts its keys by the ones in its mask.
      const bool counts_keys = port.name == "attention_mask" && has_cache();
      const std::string_view range = info.dtype == DType::boolean || is_narrow(info.dtype) ? ""
                                     : counts_keys                                         ? ":1..1"
                                     : is_float(info.dtype)                                ? ":-1..1"
                                                                                           : ":0..1";
      const std::string text =
          fmt::format("rand:{}:{}{}", name_of(info.dtype), format_shape(info.shape), range);
      take(port, open(text, port));
      drawn_.insert(port.slot);
      drawn.push_back(fmt::format("{}={}", printable(port.name, 200), text));
    }
    if (!drawn.empty())
      result_.notes.push_back(
          fmt::format("inputs drawn from --seed {}: {}", request_.seed, fmt::join(drawn, " ")));
    note_assumed(assumed);
  }

  const Model& model_;
  const InputRequest& request_;
  std::vector<Port> required_;
  ArchiveCache archives_;
  std::map<Slot, PortSources> sources_;
  std::set<Slot> drawn_;
  std::set<Slot> dumped_;
  std::map<Slot, FittedInput> fitted_;
  std::map<std::string, std::int64_t> extents_;
  ModelInputs result_;
};

}  // namespace

std::optional<std::pair<Slot, std::string>> split_named(const Model& model, const std::string& text) {
  // A name may hold an equals sign too.
  for (auto equals = text.find('='); equals != std::string::npos; equals = text.find('=', equals + 1)) {
    if (const auto found = model.slots.find(text.substr(0, equals)); found != model.slots.end())
      return std::pair(found->second, text.substr(equals + 1));
  }
  return std::nullopt;
}

PortSources open_sequence_or_optional(const std::filesystem::path& file, const Port& port) {
  try {
    return open_onnx_sequence(std::make_shared<InputFile>(file), port.is_optional);
  } catch (const Error&) {
    // An optional tensor may be stored as the tensor itself.
    if (port.is_sequence) throw;
    return {{open_source(file.string())}};
  }
}

PortSources members_for(const Port& port, const NamedSources& members) {
  if (!port.is_sequence)
    return members.contains(port.name) ? PortSources({with_known_type(members.at(port.name), port.dtype)})
                                       : std::nullopt;
  std::vector<TensorSource> elements;
  for (std::string name; members.contains(name = element_name(port.name, elements.size()));)
    elements.push_back(with_known_type(members.at(name), port.dtype));
  return elements.empty() ? std::nullopt : PortSources(std::move(elements));
}

void ModelInputs::add(const Port& port, const PortSources& sources, bool drawn) {
  require_match(port, sources);
  if (!sources) inputs.push_back({port, open_input(std::string(absent_input))});
  for (std::size_t i = 0; sources && i < sources->size(); ++i) {
    inputs.push_back({port, (*sources)[i], drawn});
    if (port.is_sequence) inputs.back().port.name = element_name(port.name, i);
  }
}

ModelInputs open_inputs(const Model& model, const InputRequest& request) {
  return InputBinder(model, request).bind();
}

ModelInputs same_inputs(const ModelInputs& inputs, const Model& other) {
  const std::vector<Port> ports = other.required_inputs();
  NamedSources named;
  for (const ModelInputs::Input& input : inputs.inputs) {
    if (!input.source.info.absent) named[input.port.name] = input.source;
  }
  const auto is_named = [&](const Port& port) { return members_for(port, named).has_value(); };
  if (ports.size() == inputs.inputs.size() && std::ranges::none_of(ports, is_named)) {
    for (std::size_t i = 0; i < ports.size(); ++i) named[ports[i].name] = inputs.inputs[i].source;
  }
  return open_inputs(other, {.dumped = &named, .seed = inputs.seed});
}

std::vector<TensorReader> open_readers(const ModelInputs& inputs, Spool& spool) {
  std::vector<TensorReader> readers;
  for (const ModelInputs::Input& input : inputs.inputs) readers.push_back(open_reader(input.source, spool));
  return readers;
}

Interpreter start_interpreter(const Model& model, const ModelInputs& inputs, Spool& spool) {
  return start_interpreter(model, inputs, open_readers(inputs, spool), spool);
}

Interpreter start_interpreter(const Model& model, const ModelInputs& inputs,
                              std::span<const TensorReader> readers, Spool& spool) {
  std::map<Slot, std::vector<ModelValue>> tensors;
  for (std::size_t i = 0; i < readers.size(); ++i)
    tensors[inputs.inputs[i].port.slot].push_back({readers[i]});
  Interpreter interpreter(model, spool, inputs.seed);
  for (const Port& port : model.graph.inputs) {
    const std::vector<ModelValue>& given = tensors[port.slot];
    if (port.is_sequence && (given.empty() || !given.front().is_absent())) {
      interpreter.set_input(port.slot, sequence_of(given));
    } else if (!given.empty()) {
      interpreter.set_input(port.slot, given.front());
    }
  }
  return interpreter;
}

}  // namespace tensorop
