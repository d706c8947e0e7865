#include "io/tensor_output.hpp"

#include "io/npy.hpp"
#include "io/png.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {

OutputFormat output_format(const std::string& path, const TensorInfo& info) {
  const std::string extension = fold_name(std::filesystem::path(path).extension().string());
  if (extension == ".npz" || extension == ".safetensors") {
    throw bad_input("cannot write {}: {} outputs are reserved; use .npy, .png or .bin", path, extension);
  }
  if (extension == ".bin") return OutputFormat::raw;
  if (extension != ".png") return OutputFormat::npy;
  check_fits_png(info, path);
  return OutputFormat::png;
}

void write_tensor(OutputFile& file, const Tensor& tensor) {
  const OutputFormat format = output_format(file.path(), tensor.info());
  if (format == OutputFormat::png) {
    file.write(encode_png(tensor));
  } else {
    if (format == OutputFormat::npy) file.write(npy_header(tensor.info()));
    file.write(tensor.bytes());
  }
  file.finish();
}

void save_tensor(const std::string& path, const Tensor& tensor) {
  OutputFile file(path);
  write_tensor(file, tensor);
  file.commit();
}

}  // namespace tensorop
