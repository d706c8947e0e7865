#include "harness/models/saved_calls.hpp"

#include <nlohmann/json.hpp>

#include "io/files/folders.hpp"
#include "io/text/json_text.hpp"

namespace tensorop {
namespace {

std::vector<OutputFile> case_files_in(const std::filesystem::path& folder) {
  make_folder(folder);
  std::vector<OutputFile> files;
  files.emplace_back((folder / "tensors.npz").string());
  files.emplace_back((folder / "cases.json").string());
  return files;
}

}  // namespace

void save_failure(FailureStore& store, CaseResult& result, const Call& call, const StatedTolerance& tolerance,
                  const std::vector<Value>& actual, const std::vector<Value>& expected) {
  try {
    const std::vector<Tensor> goldens = tensors_of(expected);
    result.saved = store.save({result,
                               {call.operation, call.params},
                               tolerance,
                               tensors_of(call.inputs),
                               tensors_of(actual),
                               std::vector<std::optional<Tensor>>(goldens.begin(), goldens.end())});
  } catch (const std::exception& error) {
    result.message += fmt::format("\nthe failure could not be saved: {}", error.what());
  }
}

SavedCases::SavedCases(const std::filesystem::path& folder)
    : files_(case_files_in(folder)),
      tensors_(files_.front()),
      cases_(std::make_shared<Json>(Json::array())) {}

std::string SavedCases::save(const Value& value) {
  const TensorReader reader = value.reader();
  Saved& saved = saved_[reader.store().get()];
  if (saved.store.expired() || saved.info != reader.info()) {
    const std::string key = fmt::format("t{}", count_++);
    tensors_.add(key, reader);
    saved = {reader.store(), reader.info(), "tensors.npz:" + key};
  }
  return saved.source;
}

void SavedCases::add(const std::string& name, const Call& call, const StatedTolerance& tolerance,
                     const std::vector<Value>& expected) {
  Json test{{"name", name}, {"op", call.operation.name}, {"params", *call.params}, {"inputs", Json::array()}};
  for (const Value& input : call.inputs)
    test["inputs"].push_back(input.info().absent ? Json() : Json(save(input)));
  for (const Value& output : expected) test["expect"].push_back(save(output));
  if (tolerance.atol) test["atol"] = *tolerance.atol;
  if (tolerance.rtol) test["rtol"] = *tolerance.rtol;
  if (tolerance.ulp) test["ulp"] = *tolerance.ulp;
  cases_->push_back(std::move(test));
}

std::filesystem::path SavedCases::commit() {
  tensors_.finish();
  files_.back().write(dump_json({{"cases", *cases_}}, 1) + "\n");
  OutputFile::commit_together(files_);
  return files_.back().path();
}

}  // namespace tensorop
