#include <algorithm>

#include "commands/test_arguments.hpp"
#include "harness/models/fitted_dump.hpp"
#include "harness/models/layer_tests.hpp"
#include "harness/models/model_setup.hpp"
#include "harness/porting/extract.hpp"
#include "report/node_report.hpp"
#include "report/report.hpp"

namespace tensorop {
namespace {

/// An If, a Loop or a Scan that is selected brings its subgraphs' nodes.
void select_nodes(const Graph& graph, bool take_all, Selector& selector,
                  std::unordered_set<const Node*>& selected) {
  for (const Node& node : graph.nodes) {
    if ((node.kind == Node::Kind::constant && node.unsupported.empty()) || node.is_added) continue;
    const bool taken = take_all || selector.takes(node);
    if (taken) selected.insert(&node);
    for (const auto& [name, inner] : node.graphs) select_nodes(*inner, taken, selector, selected);
  }
}

std::unordered_set<const Node*> selected_nodes(const TestArguments& arguments, const Model& model) {
  std::unordered_set<const Node*> selected;
  Selector selector(arguments);
  select_nodes(model.graph, false, selector, selected);
  if (selected.empty() && arguments.filters.empty() && arguments.shard.count == 1)
    throw bad_input("{} has no node to test", model.path);
  if (selected.empty()) throw nothing_selected(arguments, all_nodes(model.graph).size());
  return selected;
}

/// Opened before any work, so that a bad path is found at once.
struct TestFiles {
  TestFiles(const TestArguments& arguments, const ModelInputs& inputs)
      : TestFiles(arguments,
                  FilesRead(arguments.golden.force ? std::vector<std::filesystem::path>() : inputs.files)) {}

  TestFiles(const TestArguments& arguments, const FilesRead& read) : plot(open_report(arguments.plot, read)) {
    if (!arguments.junit.empty()) read.refuse_to_replace(junit.emplace(arguments.junit));
    if (!arguments.golden.save_failures.empty()) failures.emplace(arguments.golden.save_failures);
    if (arguments.save_cases.empty()) return;
    for (const OutputFile& file : cases.emplace(arguments.save_cases).files()) {
      read.refuse_to_replace(file);
      if (std::error_code error; !arguments.golden.force && std::filesystem::exists(file.path(), error))
        throw bad_input("--save-cases would replace {}; name another folder, or give --force", file.path());
    }
  }

  std::optional<OutputFile> plot;
  std::optional<OutputFile> junit;
  std::optional<FailureStore> failures;
  std::optional<SavedCases> cases;
};

std::set<Slot> slots_with_goldens(const Model& model, const LayerOptions& layers) {
  std::set<Slot> slots;
  for (const auto& [name, golden] : layers.goldens) {
    if (model.slots.contains(name)) slots.insert(model.slots.at(name));
  }
  return slots;
}

void note_missing_goldens(const TestArguments& arguments, const LayerTests& tests, std::int64_t nodes,
                          bool is_ref_alone) {
  if (tests.nodes_with_goldens() >= nodes) return;
  print_note(fmt::format("{} has goldens for {} of the {}; the others are checked {}", arguments.expect,
                         tests.nodes_with_goldens(), counted(nodes, "node"),
                         is_ref_alone ? "only through the goldens that depend on them" : "against ref"));
}

}  // namespace

ExitCode test_model(const TestArguments& arguments) {
  refuse_with_model(arguments.golden.update, "--update");
  if (arguments.min_snr && arguments.golden.tolerance.any())
    throw bad_input("--min-snr is each node's whole verdict; give it without --atol, --rtol and --ulp");
  require_svg(arguments.plot);
  const ModelFile source(arguments.paths.front());
  const MemberForms& forms = arguments.model.forms;
  std::vector<std::filesystem::path> files;
  Members members;
  if (arguments.expect.empty()) {
    require_runnable(source.model());
  } else {
    members = open_members(source.model(), arguments.expect, forms.renames, files);
    require_some_golden(source.model(), members);
  }
  InputRequest request =
      arguments.model.request({arguments.paths.begin() + 1, arguments.paths.end()}, arguments.golden.seed);
  request.dumped = &members.sources;
  ModelInputs inputs = ModelFlags::open(source.model(), request);
  inputs.files.insert(inputs.files.end(), files.begin(), files.end());
  if (!arguments.expect.empty() && std::ranges::any_of(inputs.inputs, &ModelInputs::Input::drawn))
    print_note(fmt::format("{} lacks those inputs, so its values agree only if it was made from the same",
                           arguments.expect));

  Devices devices(arguments.device.options);
  const DeviceChoice choice = arguments.device.choice(devices);
  const FittedDump dump =
      arguments.expect.empty() && !forms.computed_in
          ? FittedDump()
          : fit_dump(source.model(), inputs, std::move(members), forms, choice.reference());
  std::ranges::for_each(dump.record.notes(), print_note);
  const Model& model = dump.narrowed ? *dump.narrowed : source.model();
  LayerOptions layers{
      .tolerance = arguments.golden.tolerance, .goldens = dump.goldens, .min_snr = arguments.min_snr};
  if (!arguments.golden.fuse) layers.selected = selected_nodes(arguments, model);
  ModelSetup setup(model, inputs, choice);
  if (arguments.golden.fuse) {
    setup.fuse(slots_with_goldens(model, layers));
    layers.fused = &setup;
    layers.selected = selected_nodes(arguments, setup.model());
  }

  TestFiles written(arguments, inputs);
  if (written.failures) layers.failures = &*written.failures;
  if (written.cases) layers.saved_cases = &*written.cases;
  auto& [plot, junit, failures, saved] = written;

  Progress progress(!arguments.report.quiet);
  ModelOptions options = model_options(arguments.device, progress);
  options.kernels = arguments.golden.kernels;
  options.allow_unsupported = true;
  options.wanted = [selected = layers.selected](const Node& node) { return selected.contains(&node); };
  ModelRunner& runner = setup.start(options);
  const bool is_ref_alone = runner.targets().front().device == nullptr && runner.targets().size() == 1;
  if (arguments.expect.empty() && !saved && is_ref_alone)
    print_note("without --expect, a test on ref only shows that the nodes run");
  LayerTests tests(runner, setup.interpreter(), std::move(layers));
  std::vector<CaseResult> results = tests.run();
  if (failures)
    save_failed_parts(source, inputs, dump.goldens, results, *failures,
                      {choice.reference(), choice.reference(), options});
  progress.clear();
  if (results.empty())
    throw bad_input(
        "no node that --filter selects runs with these inputs: they lie in a branch that is not taken");

  for (CaseResult& result : results) {
    if (result.status == CaseStatus::failed) result.reproduce = reproduce_command(arguments, result);
  }
  if (!arguments.expect.empty() && !arguments.report.quiet)
    note_missing_goldens(arguments, tests, std::ssize(results) / std::ssize(runner.targets()), is_ref_alone);
  if (plot) {
    plot->write(snr_svg(model.path, snr_by_device(results), arguments.min_snr));
    plot->commit();
  }
  TestLog log(report_console((junit && junit->is_standard_output()) || (plot && plot->is_standard_output())),
              arguments.report, results.size());
  if (!arguments.expect.empty()) log.add_dump(dump.record);
  log.add_nodes(results);
  std::vector<std::filesystem::path> case_files;
  if (saved) case_files.push_back(saved->commit());
  const ExitCode outcome = finish_tests(arguments, log, junit, case_files);
  // Beside another runtime's values, a node that refuses its inputs has found one of them wrong.
  return tests.met_bad_input() && arguments.expect.empty() ? ExitCode::bad_input : outcome;
}

}  // namespace tensorop
