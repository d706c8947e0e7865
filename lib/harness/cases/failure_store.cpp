#include "harness/cases/failure_store.hpp"

#include <cctype>
#include <nlohmann/json.hpp>

#include "io/files/folders.hpp"
#include "io/tensor_output.hpp"
#include "io/text/json_text.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

namespace fs = std::filesystem;

/// A case's name can hold anything, "../" included.
std::string as_file_name(std::string_view text) {
  std::string name(text.substr(0, 100));
  for (char& letter : name) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '-') letter = '_';
  }
  return name;
}

}  // namespace

FailureStore::FailureStore(fs::path folder) : folder_(std::move(folder)) {
  require_writable_folder(folder_);
}

fs::path FailureStore::add_folder(const CaseResult& result) {
  const std::string stem = as_file_name(result.name) + "." + as_file_name(result.device.id);
  const int use = ++uses_of_name_[stem];
  return folder_ / (use == 1 ? stem : fmt::format("{}.{}", stem, use));
}

fs::path FailureStore::save(const Failure& failure) {
  const CaseResult& result = failure.result;
  const fs::path folder = add_folder(result);
  fs::create_directories(folder);

  const auto save = [&](std::string_view role, std::size_t index, const Tensor& tensor) {
    const std::string file = fmt::format("{}_{}.npy", role, index);
    save_tensor((folder / file).string(), tensor);
    return file;
  };
  Json test{{"name", result.name},
            {"comment", fmt::format("From {}; failed on {} {} ({})", result.file.string(), result.device.id,
                                    result.device.name, result.device.driver)},
            {"op", failure.request.operation.name},
            {"params", *failure.request.given_params},
            {"inputs", Json::array()}};
  for (std::size_t i = 0; i < failure.inputs.size(); ++i)
    test["inputs"].push_back(failure.inputs[i].info().absent ? Json()
                                                             : Json(save("input", i, failure.inputs[i])));
  for (std::size_t i = 0; i < failure.actual.size(); ++i) save("actual", i, failure.actual[i]);
  for (std::size_t i = 0; i < failure.expected.size(); ++i) {
    const std::optional<Tensor>& expected = failure.expected[i];
    if (!expected) break;
    test["expect"].push_back(save("expected", i, *expected));
  }
  if (const auto& own = failure.request.operation.own_kernel) {
    const std::string file = own->api == Api::cl ? "kernel.cl"
                             : own->is_spirv()   ? "kernel.spv"
                                                 : "kernel.comp";
    write_file((folder / file).string(), own->source);
    Json arguments = Json::array();
    for (const OwnArgument& argument : own->arguments)
      arguments.push_back(argument.kind == OwnArgument::Kind::tensor
                              ? save("argument", arguments.size(), argument.contents)
                              : argument.text);
    test["kernel"] = {{"file", own->entry.empty() ? file : file + ":" + own->entry},
                      {"args", arguments},
                      {"global", own->global},
                      {"local", own->local},
                      {"defines", own->definitions}};
  }
  if (failure.tolerance.atol) test["atol"] = *failure.tolerance.atol;
  if (failure.tolerance.rtol) test["rtol"] = *failure.tolerance.rtol;
  if (failure.tolerance.ulp) test["ulp"] = *failure.tolerance.ulp;

  fs::path file = folder / "case.json";
  write_file(file.string(), dump_json({{"cases", Json::array({test})}}, 2) + "\n");
  return file;
}

}  // namespace tensorop
