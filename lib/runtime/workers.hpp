#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace tensorop {

/// Threads that take tasks in turn. Destroying them waits for the tasks that have begun, and drops the rest.
class Workers {
 public:
  explicit Workers(int count);

  std::future<void> give(std::function<void()> work);

 private:
  void serve(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::packaged_task<void()>> tasks_;
  std::vector<std::jthread> threads_;
};

}  // namespace tensorop
