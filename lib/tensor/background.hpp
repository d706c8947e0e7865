#pragma once

#include <atomic>
#include <functional>
#include <thread>

namespace tensorop {

/// A thread that is asked to stop, and waited for, when this goes. libc++ has no std::jthread before 20.
class Background {
 public:
  using Stop = std::atomic<bool>;

  explicit Background(const std::function<void(const Stop&)>& work) : thread_(work, std::cref(stop_)) {}
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background() {
    stop_ = true;
    thread_.join();
  }

 private:
  Stop stop_ = false;
  std::thread thread_;
};

}  // namespace tensorop
