#include "cli/model_flags.hpp"

#include "report/report.hpp"
#include "tensor/stopwatch.hpp"
#include "tensor/text.hpp"

namespace tensorop {

void ModelFlags::add(Command& command, Option option) {
  option.help = "For a model: " + option.help;
  option.take = [this, take = option.take, flag = option.names](const std::string& text) {
    given_ = flag;
    take(text);
  };
  command.options.push_back(std::move(option));
}

void ModelFlags::add_to(Command& command, bool draws_inputs) {
  draws = draws_inputs;
  add(command, text_option("--inputs", "ARCHIVE", "its inputs, by member name", inputs, Completes::file));
  add(command,
      {"--rename", "FROM=TO",
       "another name for the members of --inputs and --expect, with one * on each side or none; repeats",
       [this](const std::string& text) { renames.add(text); }, Completes::nothing, true});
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

void ModelFlags::refuse_any() const {
  if (!given_.empty()) throw bad_input("{} is only for a model: a .onnx file as the first argument", given_);
}

ModelInputs ModelFlags::open(const Model& model, std::vector<std::string> tensors,
                             std::optional<std::uint64_t> seed, const NamedSources* dumped) const {
  ModelInputs opened =
      open_inputs(model, {std::move(tensors), inputs, dumped, draws, dims, seed.value_or(0), renames});
  for (const std::string& note : opened.notes) print_note(note);
  for (const ModelInputs::Input& input : opened.inputs) note_warning(input.source);
  opened.files.insert(opened.files.end(), model.files.begin(), model.files.end());
  return opened;
}

void refuse_with_model(bool given, std::string_view flag) {
  if (given) throw bad_input("{} does not apply to a model", flag);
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
