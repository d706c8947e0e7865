#include "cli/model_flags.hpp"

#include <cctype>

#include "report/report.hpp"
#include "tensor/stopwatch.hpp"
#include "tensor/text.hpp"

namespace tensorop {

void ModelFlags::add(Command& command, Option option) {
  if (only_models) option.help.front() = static_cast<char>(std::toupper(option.help.front()));
  if (!only_models) option.help.insert(0, "For a model: ");
  option.take = [this, take = option.take, flag = option.names](const std::string& text) {
    given_ = flag;
    take(text);
  };
  command.options.push_back(std::move(option));
}

void ModelFlags::add_to(Command& command, bool draws_inputs) {
  draws = draws_inputs;
  add(command, list_option("--inputs", "ARCHIVE", "its inputs, by member name", inputs, Completes::file));
  add(command,
      {"--rename", "FROM=TO",
       "another name for the members of --inputs and --expect, with one * on each side or none; repeats",
       [this](const std::string& text) { forms.renames.add(text); }, Completes::nothing, true});
  add(command, {"--layout", "nchw|nhwc", "that of the members whose shapes do not tell, such as raw files",
                [this](const std::string& text) {
                  const std::string name = fold_name(text);
                  if (name != "nchw" && name != "nhwc")
                    throw bad_input("--layout is '{}'; wanted nchw or nhwc", printable(text));
                  forms.layout = name == "nchw" ? MemberForms::Layout::nchw : MemberForms::Layout::nhwc;
                }});
  const auto take_dim = [this](const std::string& text) {
    const std::size_t equals = text.rfind('=');
    const auto extent =
        equals == std::string::npos ? std::nullopt : parse_number<std::int64_t>(text.substr(equals + 1));
    if (extent.value_or(-1) < 0)
      throw bad_input("--dim is '{}'; wanted NAME=N, such as batch=8", printable(text));
    dims[text.substr(0, equals)] = *extent;
  };
  add(command, {"--dim", "NAME=N",
                draws ? "a symbolic extent of the inputs that are drawn (default 1); repeats"
                      : "a symbolic extent; an input that then has no elements need not be given; repeats",
                take_dim, Completes::nothing, true});
}

void ModelFlags::add_with_arguments(Command& command, std::string& model, std::vector<std::string>& tensors,
                                    bool draws_inputs) {
  only_models = command.takes_tensors = true;
  command.options.insert(
      command.options.begin(),
      {argument("MODEL", "A .onnx file", model, Completes::file),
       not_required(arguments("INPUT", "Its inputs, in order or as NAME=TENSOR", tensors, Completes::file))});
  add_to(command, draws_inputs);
}

void ModelFlags::refuse_any() const {
  if (!given_.empty()) throw bad_input("{} is only for a model: a .onnx file as the first argument", given_);
}

InputRequest ModelFlags::request(std::vector<std::string> tensors, std::optional<std::uint64_t> seed) const {
  return {std::move(tensors), archive(), nullptr, draws, dims, seed.value_or(0), forms};
}

ModelInputs ModelFlags::open(const Model& model, const InputRequest& request) {
  ModelInputs opened = open_inputs(model, request);
  for (const std::string& note : opened.notes) print_note(note);
  for (const ModelInputs::Input& input : opened.inputs) note_warning(input.source);
  opened.files.insert(opened.files.end(), model.files.begin(), model.files.end());
  std::ranges::copy(request.forms.renames.files(), std::back_inserter(opened.files));
  return opened;
}

void refuse_with_model(bool given, std::string_view flag) {
  if (given) throw bad_input("{} does not apply to a model", flag);
}

Option float_option(std::string help, std::optional<DType>& type) {
  return {"--float", "TYPE", std::move(help), [&type](const std::string& text) {
            type = parse_dtype(text);
            if (type == DType::f32) return type.reset();
            if (type != DType::f16 && type != DType::bf16)
              throw bad_input("--float is '{}'; wanted f16 or bf16", printable(text));
          }};
}

Option keep_option(std::vector<std::string>& globs) {
  return list_option("--keep", "GLOB", "these nodes, modules or operators stay f32; repeats", globs);
}

RunPlace place_on_one(const DeviceChoice& devices, ModelOptions options) {
  const std::vector<Target> targets = devices.targets(IfNoneCan::take_reference);
  if (targets.size() > 1) throw bad_input("TENSOROP_DEVICE is 'all', but this command takes one device");
  return {targets.front(), devices.reference(), std::move(options)};
}

ModelOptions model_options(const DeviceFlags& device, Progress& progress) {
  const auto on_note = [&progress](std::string_view note) {
    progress.clear();
    print_note(note);
  };
  // Most nodes take less time than a terminal does to show one.
  const auto on_progress = [&progress, since = Stopwatch()](std::int64_t done, std::int64_t total,
                                                            std::string_view label) mutable {
    if (done > 0 && since.seconds() < 0.02) return;
    since.lap();
    progress.show(done, total, label);
  };
  return {.side_by_side = device.options.use_cache && device.options.kernel_dir.empty(),
          .on_note = on_note,
          .on_progress = on_progress};
}

}  // namespace tensorop
