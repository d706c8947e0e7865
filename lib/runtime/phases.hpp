#pragma once

#include <cstdint>
#include <functional>

namespace tensorop {

/// Seconds spent outside the kernels.
struct Phases {
  double setup = 0;  ///< Starting the context, and planning.
  double compile = 0;
  double upload = 0;
  double download = 0;
  double load = 0;  ///< Reading, or waiting for other threads to.
  double save = 0;
  /// What other threads spent on reading and writing, added up. It overlaps the phases above.
  double background_load = 0;
  double background_save = 0;

  Phases& operator+=(const Phases& more) {
    for (const auto phase :
         {&Phases::setup, &Phases::compile, &Phases::upload, &Phases::download, &Phases::load, &Phases::save,
          &Phases::background_load, &Phases::background_save}) {
      this->*phase += more.*phase;
    }
    return *this;
  }
};

/// Hears how much of the work is done. One thread calls it at a time.
using ProgressReport = std::function<void(std::int64_t done, std::int64_t total)>;

}  // namespace tensorop
