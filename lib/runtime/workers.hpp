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
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  std::future<void> give(std::function<void()> work);

 private:
  void serve();
  void stop();

  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ = false;
  std::deque<std::packaged_task<void()>> tasks_;
  std::vector<std::thread> threads_;
};

}  // namespace tensorop
