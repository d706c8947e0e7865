#pragma once

#include <memory>
#include <string>

#include "io/files/input_file.hpp"
#include "io/source.hpp"

namespace tensorop {

/// Gives samples as stored, with no gamma or colour correction. A palette is looked up.
TensorSource open_png(const std::shared_ptr<InputFile>& file);

/// Refuses what a PNG cannot hold; `name` is the file that was asked for.
void check_fits_png(const TensorInfo& info, const std::string& name);

std::string encode_png(const Tensor& image);

}  // namespace tensorop
