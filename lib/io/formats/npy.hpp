#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "io/files/input_file.hpp"
#include "io/source.hpp"

namespace tensorop {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

struct NpyHeader {
  TensorInfo info;
  DiskOrder order;
  bool is_untyped = false;  ///< As in TensorSource.
  int version = 1;
  std::int64_t data_offset = 0;
};

/// `prefix(count)` gives the first `count` bytes, or all that there are.
NpyHeader read_npy_header(const std::function<std::string(std::int64_t)>& prefix, const std::string& name);

TensorSource open_npy(const std::shared_ptr<InputFile>& file);

/// What numpy.save writes before the data.
std::string npy_header(const TensorInfo& info);

}  // namespace tensorop
