#include "harness/runners/model_outputs.hpp"

#include <algorithm>
#include <set>

#include "io/tensor_output.hpp"
#include "tensor/text.hpp"

namespace tensorop {

ModelOutputs::ModelOutputs(const Model& model, std::span<const std::string> outputs, std::string dump,
                           OutputFiles files, const InferredShapes& inferred)
    : model_(model), files_(std::move(files)), dump_path_(std::move(dump)) {
  const std::vector<Port>& results = model.graph.outputs;
  std::size_t next = 0;
  for (const std::string& text : outputs) {
    if (const auto named = split_named(model, text)) {
      OutputPlace place = files_.open(named->second);
      if (OutputName(named->second).is_whole_archive()) place.key = model.values[named->first].name;
      files_of_.emplace(named->first, place);
      continue;
    }
    // A mistyped name must not become part of a file's. A path may have an equals sign after a folder.
    const OutputName name(text);
    const std::string head = text.substr(0, name.path.find('='));
    std::error_code error;
    const bool is_path =
        text.starts_with("./") || (head.find('/') != std::string::npos &&
                                   is_directory(std::filesystem::path(name.path).parent_path(), error));
    if (head != text && !is_path) static_cast<void>(model.slot_of(head));
    if (archive_ || (name.is_whole_archive() && next > 0))
      throw bad_input("-o {}: an archive takes all the outputs; name any other file as -o NAME=FILE", text);
    if (name.is_whole_archive()) {
      archive_ = files_.open(text);
      continue;
    }
    if (next == results.size())
      throw bad_input("-o {} is one too many: {} has {} outputs", text, model.path, next);
    if (results[next].is_sequence) {
      throw bad_input(
          "-o {}: the output '{}' is a sequence; wanted a .npz or a .safetensors file for all outputs", text,
          printable(results[next].name, 200));
    }
    if (inferred.outputs[next]) output_format(name.path, *inferred.outputs[next]);
    files_of_.emplace(results[next++].slot, files_.open(text));
  }
  if (!dump_path_.empty()) open_dump();
}

void ModelOutputs::open_dump() {
  const OutputName dump(dump_path_);
  if (dump.is_whole_archive()) {
    dump_.emplace(files_.open_last(dump_path_));
    return;
  }
  if (dump.key || dump_path_ == "-" || dump_path_.ends_with(".npy"))
    throw bad_input("--dump is {}; wanted a folder, a .npz or a .safetensors file", dump_path_);
  if (files_.options().dry_run) return;
  folder_.emplace(dump_path_);
  for (const auto& [name, slot] : model_.slots) {
    if (model_.values[slot].initializer) continue;
    const OutputFile trial = folder_->open(name);
    if (!files_.options().force) files_.read().refuse_to_replace(trial);
  }
}

void ModelOutputs::save(Slot slot, const Value& value, Spool& spool) {
  for (auto [entry, end] = files_of_.equal_range(slot); entry != end; ++entry) {
    TensorOutput output = files_.start(entry->second, value.info(), spool);
    value.save(output.store());
    output.finish();
  }
}

void ModelOutputs::dump(const std::string& name, const Value& value) {
  if (dump_path_.empty() || value.info().absent) return;
  if (dump_) {
    dump_->add(name, value.reader());
  } else {
    OutputFile file = folder_.value().open(name);
    Spool spool(0);
    TensorOutput output(value.info(), &file, spool);
    value.save(output.store());
    output.finish();
    folder_->add(std::move(file));
  }
  ++dumped_;
}

void ModelOutputs::dump_inner(const Node& outer, Slot slot, const Value& value) {
  std::string name = model_.values[slot].name;
  while (model_.slots.contains(name) || !inner_names_.insert(name).second) name.insert(0, outer.name + "/");
  if (folder_ && !files_.options().force) files_.read().refuse_to_replace(folder_->open(name));
  dump(name, value);
}

void ModelOutputs::commit(std::span<const NamedValue> results) {
  if (archive_) {
    std::set<std::string> written;
    for (const auto& [name, value] : results) {
      if (written.insert(name).second) files_.add({archive_->file, name}, value.reader());
    }
  }
  if (dump_) dump_->finish();
  // First, since updating an archive in that folder waits for its lock.
  if (folder_) folder_->commit([&](FileId file) { return files_.read().contains(file); });
  files_.commit();
}

std::vector<Slot> ModelOutputs::slots() const {
  std::vector<Slot> all;
  for (const auto& [slot, file] : files_of_) {
    if (all.empty() || all.back() != slot) all.push_back(slot);
  }
  return all;
}

std::string ModelOutputs::path_of(Slot slot) const {
  if (const auto own = files_of_.find(slot); own != files_of_.end()) return files_.name_of(own->second);
  return archive_ ? files_.name_of(*archive_) : "";
}

}  // namespace tensorop
