#include "io/tensor_output.hpp"

#include "io/formats/npy.hpp"
#include "io/formats/png.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

/// Writes and finishes, but does not commit.
void write_tensor(OutputFile& file, const TensorReader& tensor) {
  const OutputFormat format = output_format(file.path(), tensor.info());
  if (format == OutputFormat::png) {
    file.write(encode_png(tensor.read_all()));
  } else {
    if (format == OutputFormat::npy) file.write(npy_header(tensor.info()));
    const std::int64_t step = (1 << 20) / size_of(tensor.dtype());
    for (std::int64_t done = 0; done < tensor.elements(); done += step)
      file.write(tensor.read({done, std::min(step, tensor.elements() - done)}).bytes());
  }
  file.finish();
}

}  // namespace

OutputFormat output_format(const std::string& path, const TensorInfo& info) {
  const std::string extension = fold_name(std::filesystem::path(path).extension().string());
  if (extension == ".bin") return OutputFormat::raw;
  if (extension != ".png") return OutputFormat::npy;
  check_fits_png(info, path);
  return OutputFormat::png;
}

TensorOutput::TensorOutput(const TensorInfo& info, OutputFile* file, Spool& spool)
    : info_(info),
      file_(file),
      in_place_(file != nullptr && file->can_seek() &&
                output_format(file->path(), info) != OutputFormat::png) {
  if (in_place_ && output_format(file->path(), info) == OutputFormat::npy) file->write(npy_header(info));
  store_ = in_place_ ? file->extend(info.bytes()) : spool.make(info.bytes());
}

void TensorOutput::finish() {
  if (in_place_) return file_->finish();
  if (file_ != nullptr) write_tensor(*file_, reader());
}

void save_tensor(const std::string& path, const Tensor& tensor) {
  OutputFile file(path);
  write_tensor(file, tensor);
  file.commit();
}

}  // namespace tensorop
