#include "cli/long_progress.hpp"

#include <algorithm>
#include <atomic>
#include <functional>

namespace tensorop {
namespace {

class WatchedStore final : public Store {
 public:
  WatchedStore(std::shared_ptr<const Store> store, std::function<void(std::int64_t)> on_read)
      : store_(std::move(store)), on_read_(std::move(on_read)) {}

  void read(std::int64_t offset, std::span<std::byte> bytes) const override {
    store_->read(offset, bytes);
    on_read_(read_ += std::ssize(bytes));
  }

 private:
  std::shared_ptr<const Store> store_;
  std::function<void(std::int64_t)> on_read_;
  mutable std::atomic<std::int64_t> read_ = 0;
};

}  // namespace

void LongProgress::show(std::int64_t done, std::int64_t total, std::string_view label) {
  constexpr double seconds_apart = 0.1;
  const std::scoped_lock lock(mutex_);
  if (watch_.seconds() < next_at_ || total == 0) return;
  next_at_ = watch_.seconds() + seconds_apart;
  const double share = std::min(static_cast<double>(done) / static_cast<double>(total), 1.0);
  line_.show(static_cast<std::size_t>(100 * share), 100, label);
}

void LongProgress::clear() {
  const std::scoped_lock lock(mutex_);
  line_.clear();
}

TensorReader LongProgress::watch(const TensorReader& reader, int passes, std::string label) {
  const auto on_read = [this, total = reader.info().bytes() * passes,
                        label = std::move(label)](std::int64_t done) { show(done, total, label); };
  return {reader.info(), std::make_shared<WatchedStore>(reader.store(), on_read)};
}

}  // namespace tensorop
