#include "harness/porting/autocast.hpp"

#include <algorithm>
#include <set>

#include "editing/narrowed_file.hpp"
#include "editing/narrowed_model.hpp"
#include "harness/compare/statistics.hpp"
#include "harness/porting/kept_search.hpp"
#include "io/conversions.hpp"
#include "runtime/memory.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

using Reason = AutocastReport::Reason;
using OutputSnrs = std::vector<AutocastReport::Output>;

double least_snr(const OutputSnrs& outputs) {
  double least = HUGE_VAL;
  for (const AutocastReport::Output& output : outputs) least = std::min(least, output.closeness.snr_db());
  return least;
}

std::filesystem::path data_beside(const std::filesystem::path& model) {
  return model.parent_path() / external_data_name(model);
}

class Autocaster {
 public:
  Autocaster(const ModelFile& file, std::span<const ModelInputs> samples, const RunPlace& place,
             const AutocastOptions& options)
      : file_(file),
        samples_(samples),
        place_(place),
        options_(options),
        spool_(MemoryShares(place.host.info.max_memory).spool),
        trace_(traced_baseline()),
        forms_(trace_, DType::f32, options.type, FormRules::onnx),
        masks_(find_masks(forms_, spool_)) {
    for (const Node* node : forms_.nodes()) {
      if (forms_.of(*node) != nullptr && !options.keep.contains(node)) candidates_.insert(node);
    }
    if (!candidates_.empty()) return;
    throw bad_input("{} has no f32 node that its operator set allows in {}{}", file.model().path,
                    name_of(options.type), options.keep.empty() ? "" : ", and that --keep leaves");
  }

  AutocastReport run() {
    const OutputSnrs unkept = trial({});
    // The written file has the kernels of the trials. It could still fall short, by constants that are
    // settings.
    double target = options_.min_snr;
    for (int attempt = 0; attempt < 3; ++attempt) {
      const std::optional<NodeSet> chosen =
          attempt == 0 && least_snr(unkept) >= target ? NodeSet() : search(target);
      if (!chosen || (!chosen->empty() && !rounds_anything(*chosen))) break;
      AutocastReport report = report_for(*chosen);
      report.holds = write_and_prove(plan_for(*chosen), report);
      report.runs = runs_;
      report.with_none_kept = unkept;
      if (report.holds) return report;
      target += options_.min_snr - least_snr(report.outputs) + 1;
    }
    AutocastReport report = report_for({});
    report.outputs = report.with_none_kept = unkept;
    return report;
  }

 private:
  ModelTrace traced_baseline() {
    ModelTrace trace(file_.model());
    options_.on_run(++runs_, "in f32");
    for (const ModelInputs& sample : samples_) {
      PlainRun run(file_.model(), sample, place_);
      run.trace = &trace;
      run.run();
      for (const auto& [name, tensor] : baselines_.emplace_back(run.results())) {
        if (tensor.elements() > 0 && statistics_of(tensor).nans == tensor.elements())
          throw bad_input("the output '{}' is all NaN in f32, so these inputs can show nothing",
                          printable(name, 200));
      }
    }
    return trace;
  }

  [[nodiscard]] NodeSet with_asked(NodeSet kept) const {
    kept.insert(options_.keep.begin(), options_.keep.end());
    return kept;
  }

  [[nodiscard]] FloatPlan plan_for(const NodeSet& chosen) const {
    NodeSet kept = with_asked(chosen);
    kept.merge(moves_between(forms_, kept));
    return {forms_, std::move(kept), masks_};
  }

  OutputSnrs measure(const Model& model, std::string_view label) {
    options_.on_run(++runs_, label);
    OutputSnrs worst;
    for (std::size_t sample = 0; sample < samples_.size(); ++sample) {
      std::vector<NamedTensor> results;
      // The written file may have fewer inputs, and so other slots.
      ModelInputs inputs = samples_[sample];
      for (ModelInputs::Input& input : inputs.inputs) {
        const std::string& name = file_.model().values[input.port.slot].name;
        input.port.slot = model.slots.at(name);
      }
      try {
        PlainRun run(model, inputs, place_);
        run.run();
        results = run.results();
      } catch (const Error& error) {
        // A rounded value may end as an index that is out of range.
        if (error.code() != ExitCode::bad_input) throw;
        failure_ = error.what();
      }
      const std::vector<NamedTensor>& right = baselines_[sample];
      for (std::size_t i = 0; i < right.size(); ++i) {
        const Closeness closeness = results.size() == right.size()
                                        ? closeness_in_meaning(results[i].tensor, right[i].tensor)
                                        : Closeness{.noise = HUGE_VAL, .max_abs_error = HUGE_VAL};
        const auto known = std::ranges::find(worst, right[i].key, &AutocastReport::Output::name);
        if (known == worst.end()) {
          worst.push_back({right[i].key, closeness});
        } else if (closeness.snr_db() < known->closeness.snr_db()) {
          known->closeness = closeness;
        }
      }
    }
    return worst;
  }

  OutputSnrs trial(const NodeSet& chosen) {
    return measure(narrowed_model(plan_for(chosen)),
                   fmt::format("with {} kept", counted(std::ssize(chosen), "node")));
  }

  /// Fewer for a model whose runs take long. It goes by the work and not the clock, so the result is always
  /// the same.
  [[nodiscard]] int spare_runs() const {
    constexpr double flops_to_spend = 2e11;
    constexpr double flops_for_a_node = 2e6;
    double flops = 0;
    for (const Node* node : forms_.nodes()) {
      if (const ModelTrace::Calls* calls = trace_.calls(*node))
        flops += static_cast<double>(calls->flops) + flops_for_a_node;
    }
    return static_cast<int>(std::clamp(flops_to_spend / flops, 10.0, 100.0));
  }

  std::optional<NodeSet> search(double target) {
    const Holds holds = [&](const NodeSet& chosen) { return least_snr(trial(chosen)) >= target; };
    if (losses_.empty()) {
      // What looked like a mask may be a factor. The nodes that read it then overflow, and are kept.
      if (!masks_.empty() && !holds(candidates_)) masks_.clear();
      options_.on_run(++runs_, "measuring each node's loss");
      for (const ModelInputs& sample : samples_) add_losses(forms_, masks_, sample, place_, losses_);
    }
    return search_kept(forms_, candidates_, losses_, holds, spare_runs());
  }

  /// If not, the model would be narrow only in name.
  [[nodiscard]] bool rounds_anything(const NodeSet& chosen) const {
    const FloatPlan plan = plan_for(chosen);
    return std::ranges::any_of(losses_, [&](const auto& entry) {
      return plan.is_narrow(*entry.first) && entry.second.closeness.noise > 0;
    });
  }

  [[nodiscard]] Reason reason_for(const Node& node, const NodeSet& chosen, const NodeLoss& loss) const {
    if (const std::optional<WhyWide> why = forms_.why_wide(node)) {
      return why == WhyWide::not_run           ? Reason::not_run
             : why == WhyWide::computes_shapes ? Reason::computes_shapes
                                               : Reason::no_such_form;
    }
    if (!chosen.contains(&node)) return options_.keep.contains(&node) ? Reason::asked : Reason::between;
    if (loss.overflows() || std::max(loss.largest_input, loss.largest_output) > largest_of(options_.type))
      return Reason::overflows;
    return loss.closeness.snr_db() < snr_of_rounding(options_.type) ? Reason::loses : Reason::adds_up;
  }

  [[nodiscard]] AutocastReport report_for(const NodeSet& chosen) const {
    const FloatPlan plan = plan_for(chosen);
    AutocastReport report{.runs = runs_};
    double flops = 0;
    double narrow_flops = 0;
    for (const Node* node : forms_.nodes()) {
      if (forms_.of(*node) == nullptr && !forms_.why_wide(*node)) continue;
      const auto own_flops = static_cast<double>(product_flops(trace_, *node));
      flops += own_flops;
      if (plan.is_narrow(*node)) {
        ++report.narrow_nodes;
        narrow_flops += own_flops;
        continue;
      }
      const NodeLoss loss = losses_.contains(node) ? losses_.at(node) : NodeLoss();
      report.kept.push_back({node, reason_for(*node, chosen, loss), loss});
    }
    if (flops > 0) report.product_share = narrow_flops / flops;
    for (const Slot slot : std::set(masks_.begin(), masks_.end()))
      report.clamped.push_back(file_.model().values[slot].name);
    return report;
  }

  /// The files stay hidden unless they hold.
  bool write_and_prove(const FloatPlan& plan, AutocastReport& report) {
    const std::filesystem::path& path = options_.output;
    const WrittenModel written =
        write_model(file_, path, [&](ModelWriter& writer) { return narrowed_file(writer, plan); });
    std::vector<OutputFile> files;
    const auto stage = [&](const std::filesystem::path& name, const ProtoMessage& message) {
      OutputFile& staged = files.emplace_back(name.string());
      message.write_to(staged, spool_);
      staged.give_hidden_name();
      return staged.staged_path();
    };
    const std::filesystem::path data =
        written.external_data.size() > 0 ? stage(data_beside(path), written.external_data) : "";
    OnnxFile onnx(std::make_shared<InputFile>(stage(path, written.model)));
    if (!data.empty()) onnx.substitute(external_data_name(path), data);
    const ModelFile staged(std::move(onnx));
    failure_.clear();
    report.outputs = measure(staged.model(), "the written file");
    if (!failure_.empty())
      throw unsupported("the model would not run in {}: {}; --keep leaves a node f32", name_of(options_.type),
                        failure_);
    if (least_snr(report.outputs) < options_.min_snr) return false;
    OutputFile::commit_together(files);
    for (const OutputFile& file : files) report.written.insert(report.written.begin(), file.path());
    return true;
  }

  const ModelFile& file_;
  std::span<const ModelInputs> samples_;
  const RunPlace& place_;
  const AutocastOptions& options_;
  Spool spool_;
  int runs_ = 0;
  std::vector<std::vector<NamedTensor>> baselines_;  // Each sample's outputs.
  ModelTrace trace_;
  FloatForms forms_;
  std::unordered_set<Slot> masks_;
  NodeSet candidates_;
  NodeLosses losses_;
  std::string failure_;  // Of the last run that did not end.
};

}  // namespace

void require_room_for_model(const std::filesystem::path& path, const FilesRead& read) {
  const OutputFile model(path.string());
  if (!model.can_seek() || !names_a_model(path.string()))
    throw bad_input("-o is {}; wanted a file whose name ends in .onnx", path.string());
  read.refuse_to_replace(model, "name another file");
  read.refuse_to_replace(OutputFile(data_beside(path).string()), "name another file");
}

AutocastReport autocast(const ModelFile& file, std::span<const ModelInputs> samples, const RunPlace& place,
                        const AutocastOptions& options) {
  require_narrowable(file, options.type);
  return Autocaster(file, samples, place, options).run();
}

}  // namespace tensorop
