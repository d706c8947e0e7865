#include "backend/vk/vk_device.hpp"

#include <map>

#include "backend/vk/vk_buffer.hpp"
#include "backend/vk/vk_own_program.hpp"
#include "backend/vk/vk_pipeline.hpp"

namespace tensorop {
namespace {

class VulkanProgram final : public Program {
 public:
  VulkanProgram(VulkanQueue& queue, const VulkanPipeline::Recipe& recipe) : pipeline_(queue, recipe) {}

  [[nodiscard]] std::string saved() const { return pipeline_.saved(); }

  void launch(std::span<Buffer* const> buffers, const Arguments& arguments, Range groups) override {
    bindings_.clear();
    for (const Buffer* given : buffers) {
      const auto* buffer = static_cast<const VulkanBuffer*>(given);
      bindings_.push_back(buffer->binding(buffer->size()));
    }
    // As prelude.glsl declares them.
    words_ = {0, static_cast<std::int32_t>(groups.first), 0, 0};
    words_.insert(words_.end(), arguments.begin(), arguments.end());
    pipeline_.dispatch(bindings_, std::as_bytes(std::span(words_)), folded_grid(groups.count));
  }

 private:
  VulkanPipeline pipeline_;
  std::vector<VkDescriptorBufferInfo> bindings_;
  Arguments words_;
};

class VulkanDevice final : public Device {
 public:
  VulkanDevice(std::shared_ptr<const VulkanHardware> hardware, DeviceInfo info, ProgramStore store,
               bool is_robust)
      : hardware_(std::move(hardware)),
        info_(std::move(info)),
        store_(std::move(store)),
        is_robust_(is_robust) {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  Device& robust_device() override {
    if (is_robust_) return *this;
    if (!robust_) robust_ = std::make_unique<VulkanDevice>(hardware_, info_, store_, true);
    return *robust_;
  }

  void start() override {
    if (queue_) return;
    queue_ = std::make_unique<VulkanQueue>(hardware_, is_robust_);
    transfers_ = std::make_unique<VulkanTransfers>(*queue_);
  }

  std::unique_ptr<Buffer> allocate(std::int64_t size) override {
    return std::make_unique<VulkanBuffer>(
        *transfers_,
        std::make_shared<VulkanMemory>(*hardware_, queue_->device(), size, VulkanMemory::Use::tensors),
        Range{0, size});
  }

  std::span<std::byte> staging(std::int64_t size) override { return transfers_->lend_staging(size); }

  Program& program(const Kernel& kernel) override {
    if (!programs_.contains(kernel))
      programs_.emplace(kernel, kernel.own ? make_own_vulkan_program(*queue_, *kernel.own) : build(kernel));
    return *programs_.at(kernel);
  }

  [[nodiscard]] bool would_cache(const Kernel& kernel) const override {
    return !programs_.contains(kernel) && store_.cache.lacks(key_of(source_of(kernel), "pipeline"));
  }

  [[nodiscard]] TransferCounts transfer_counts() const override {
    return transfers_ ? transfers_->counts : TransferCounts();
  }
  void flush() override { queue_->submit(); }
  void start_timer(std::size_t /*launches*/) override { queue_->start_timer(); }
  std::optional<double> finish() override { return queue_->stop_timer(); }

 private:
  [[nodiscard]] ProgramSource source_of(Kernel kernel) const {
    kernel.definitions += fmt::format("#define PUSH_BYTES {}\n", push_bytes_of(*hardware_));
    if (info_.features.narrow_stores) kernel.definitions += "#define NARROW_STORES 1\n";
    if (hardware_->has(Capability::dot_product)) kernel.definitions += "#define DOT_PRODUCTS 1\n";
    if (hardware_->has(Capability::float16) && hardware_->converts_f16_exactly)
      kernel.definitions += "#define CONVERTS_F16 1\n";
    return store_.sources.assemble(Api::vk, kernel);
  }

  [[nodiscard]] std::string key_of(const ProgramSource& source, std::string_view part) const {
    return ProgramCache::key(info_, fmt::format("{} {}", glsl_compiler_name(), part), source.text);
  }

  [[nodiscard]] Spirv compiled(const Kernel& kernel, const ProgramSource& source) const {
    const std::string key = key_of(source, "SPIR-V");
    if (const std::optional<std::string> cached = store_.cache.load(key)) {
      if (is_spirv(*cached)) return spirv_from_bytes(*cached);
    }
    const CompiledShader shader = compile_glsl(source.text, false);
    if (shader.words.empty()) throw compile_error(kernel, source, shader.log);
    store_.cache.store(
        key, {reinterpret_cast<const char*>(shader.words.data()), std::span(shader.words).size_bytes()});
    return shader.words;
  }

  std::unique_ptr<Program> build(const Kernel& kernel) {
    const ProgramSource source = source_of(kernel);
    const Spirv words = compiled(kernel, source);
    const ShaderInterface shader = interface_of(words);
    const std::string key = key_of(source, "pipeline");
    const std::string saved = store_.cache.load(key).value_or("");
    auto program = std::make_unique<VulkanProgram>(
        *queue_, VulkanPipeline::Recipe{.words = words,
                                        .buffers = static_cast<std::uint32_t>(shader.buffers.size()),
                                        .has_uniforms = shader.uniforms.has_value(),
                                        .saved = saved,
                                        .has_matrices = shader.capabilities.contains(
                                            static_cast<std::uint32_t>(Capability::matrices))});
    // What it saves begins with the driver's identity.
    constexpr std::size_t header_bytes = sizeof(VkPipelineCacheHeaderVersionOne);
    if (const std::string now = program->saved();
        now.substr(0, header_bytes) != saved.substr(0, header_bytes))
      store_.cache.store(key, now);
    return program;
  }

  std::shared_ptr<const VulkanHardware> hardware_;
  DeviceInfo info_;
  ProgramStore store_;
  bool is_robust_;
  std::unique_ptr<VulkanQueue> queue_;
  std::unique_ptr<VulkanTransfers> transfers_;
  std::map<Kernel, std::unique_ptr<Program>> programs_;
  std::unique_ptr<VulkanDevice> robust_;
};

}  // namespace

std::unique_ptr<Device> make_vulkan_device(std::shared_ptr<const VulkanHardware> hardware, DeviceInfo info,
                                           const ProgramStore& store) {
  return std::make_unique<VulkanDevice>(std::move(hardware), std::move(info), store, false);
}

}  // namespace tensorop
