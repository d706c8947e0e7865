#pragma once

#include <memory>

#include "io/files/input_file.hpp"
#include "io/source.hpp"

namespace tensorop {

/// Gives grey or RGB pixels in the stored orientation, with no colour correction.
TensorSource open_jpeg(const std::shared_ptr<InputFile>& file);

}  // namespace tensorop
