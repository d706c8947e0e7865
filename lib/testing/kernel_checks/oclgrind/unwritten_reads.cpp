// An Oclgrind plugin that reports each read of global or local memory that nothing has written.
// It stands in for --uninitialized, which in Oclgrind 21.10 crashes on our vector code or condemns most of
// it.

#include <oclgrind/Context.h>
#include <oclgrind/Memory.h>
#include <oclgrind/Plugin.h>

#include <algorithm>
#include <map>
#include <memory>
#include <span>
#include <vector>

namespace {

using oclgrind::AtomicOp;
using oclgrind::Context;
using oclgrind::Memory;
using oclgrind::WorkItem;

class UnwrittenReads final : public oclgrind::Plugin {
 public:
  using Plugin::memoryLoad;
  using Plugin::memoryStore;
  using Plugin::Plugin;

  [[nodiscard]] bool isThreadSafe() const override { return false; }

  void memoryAllocated(const Memory* memory, size_t address, size_t size, cl_mem_flags /*flags*/,
                       const uint8_t* contents) override {
    if (memory->getAddressSpace() == oclgrind::AddrSpacePrivate) return;
    written_[{memory, memory->extractBuffer(address)}].assign(size, contents == nullptr ? 0 : 1);
  }

  void hostMemoryStore(const Memory* memory, size_t address, size_t size, const uint8_t* /*data*/) override {
    std::ranges::fill(marks(memory, address, size), 1);
  }

  void memoryStore(const Memory* memory, const WorkItem* /*item*/, size_t address, size_t size,
                   const uint8_t* data) override {
    hostMemoryStore(memory, address, size, data);
  }

  void memoryLoad(const Memory* memory, const WorkItem* /*item*/, size_t address, size_t size) override {
    if (std::ranges::count(marks(memory, address, size), 0) > 0)
      m_context->logError("Read of unwritten memory");
  }

  void memoryAtomicLoad(const Memory* memory, const WorkItem* item, AtomicOp /*operation*/, size_t address,
                        size_t size) override {
    memoryLoad(memory, item, address, size);
  }

 private:
  // Empty for private memory, and for a stray access, which Oclgrind reports itself.
  std::span<char> marks(const Memory* memory, size_t address, size_t size) {
    if (memory->getAddressSpace() == oclgrind::AddrSpacePrivate) return {};
    std::vector<char>& buffer = written_[{memory, memory->extractBuffer(address)}];
    const size_t offset = memory->extractOffset(address);
    return offset + size <= buffer.size() ? std::span(buffer).subspan(offset, size) : std::span<char>();
  }

  std::map<std::pair<const Memory*, size_t>, std::vector<char>> written_;
};

std::map<Context*, std::unique_ptr<UnwrittenReads>>& plugins() {
  static std::map<Context*, std::unique_ptr<UnwrittenReads>> each;
  return each;
}

}  // namespace

extern "C" bool initializePlugins(Context* context) {
  context->registerPlugin((plugins()[context] = std::make_unique<UnwrittenReads>(context)).get());
  return true;
}

extern "C" void releasePlugins(Context* context) {
  context->unregisterPlugin(plugins().extract(context).mapped().get());
}
