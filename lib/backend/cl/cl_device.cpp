#include "backend/cl/cl_device.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "backend/cl/cl_own_kernel.hpp"
#include "backend/cl/sm_90a.hpp"
#include "backend/driver_caches.hpp"
#include "backend/program_lock.hpp"
#include "backend/trial.hpp"

namespace tensorop {
namespace {

// -w because some drivers print their count of warnings on our standard error.
constexpr const char* build_options = "-cl-std=CL1.2 -w";

struct Queue {
  cl::CommandQueue commands;
  std::vector<cl::Event>
      events;  // Of the first and the last timed launch: each event costs a few microseconds.
  std::size_t launches_to_time = 0;
  TransferCounts counts;

  cl::Event* event_for_launch() {
    if (launches_to_time == 0) return nullptr;
    return --launches_to_time == 0 || events.empty() ? &events.emplace_back() : nullptr;
  }
};

class ClMapping {
 public:
  ClMapping(cl::CommandQueue commands, cl::Buffer memory, cl_map_flags flags, std::size_t size)
      : commands_(std::move(commands)),
        memory_(std::move(memory)),
        bytes_(static_cast<std::byte*>(commands_.enqueueMapBuffer(memory_, CL_TRUE, flags, 0, size)), size) {}
  ClMapping(const ClMapping&) = delete;
  ClMapping& operator=(const ClMapping&) = delete;
  ~ClMapping() {
    if (bytes_.empty()) return;
    clEnqueueUnmapMemObject(commands_(), memory_(), bytes_.data(), 0, nullptr, nullptr);
    clFinish(commands_());
  }

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

  /// Unlike the destructor, reports a failure.
  void unmap() {
    commands_.enqueueUnmapMemObject(memory_, std::exchange(bytes_, {}).data());
    commands_.finish();
  }

 private:
  cl::CommandQueue commands_;
  cl::Buffer memory_;
  std::span<std::byte> bytes_;
};

class ClBuffer final : public Buffer {
 public:
  ClBuffer(Queue& queue, cl::Buffer memory) : queue_(queue), memory_(std::move(memory)) {}

  void write(std::int64_t offset, std::span<const std::byte> data) override {
    if (data.empty()) return;
    ++queue_.counts.uploads;
    with_opencl([&] {
      queue_.commands.enqueueWriteBuffer(memory_, CL_TRUE, offset, data.size(), data.data());
      // A blocking write promises only that the host's memory is free again.
      queue_.commands.finish();
    });
  }

  void read(std::int64_t offset, std::span<std::byte> data) override {
    if (data.empty()) return;
    ++queue_.counts.downloads;
    with_opencl(
        [&] { queue_.commands.enqueueReadBuffer(memory_, CL_TRUE, offset, data.size(), data.data()); });
  }

  void map(std::int64_t size, Access access, const std::function<void(std::span<std::byte>)>& use) override {
    if (size == 0) return;
    ++(access == Access::fill ? queue_.counts.uploads : queue_.counts.downloads);
    with_opencl([&] {
      ClMapping mapping(queue_.commands, memory_,
                        access == Access::fill ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ | CL_MAP_WRITE,
                        size);
      use(mapping.bytes());
      mapping.unmap();
    });
  }

  void copy_from(const Buffer& source, std::int64_t size) override {
    if (size == 0) return;
    with_opencl([&] {
      queue_.commands.enqueueCopyBuffer(static_cast<const ClBuffer&>(source).memory_, memory_, 0, 0, size);
      queue_.commands.finish();
    });
  }

  std::unique_ptr<Buffer> view(std::int64_t offset, std::int64_t size) override {
    const cl_buffer_region region{static_cast<std::size_t>(offset), static_cast<std::size_t>(size)};
    return with_opencl([&] {
      return std::make_unique<ClBuffer>(queue_,
                                        memory_.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region));
    });
  }

  [[nodiscard]] const cl::Buffer& memory() const { return memory_; }

 private:
  Queue& queue_;
  cl::Buffer memory_;
};

class ClProgram final : public Program {
 public:
  ClProgram(Queue& queue, cl::Kernel kernel, int group_size)
      : queue_(queue), kernel_(std::move(kernel)), group_size_(group_size) {}

  void launch(std::span<Buffer* const> buffers, const Arguments& arguments, Range groups) override {
    with_opencl([&] {
      cl_uint position = 0;
      for (Buffer* buffer : buffers) kernel_.setArg(position++, static_cast<ClBuffer*>(buffer)->memory());
      kernel_.setArg(position, std::span(arguments).size_bytes(), arguments.data());
      const cl::NDRange offset = groups.first == 0 ? cl::NullRange : cl::NDRange(groups.first * group_size_);
      queue_.commands.enqueueNDRangeKernel(kernel_, offset, cl::NDRange(groups.count * group_size_),
                                           cl::NDRange(group_size_), nullptr, queue_.event_for_launch());
    });
  }

 private:
  Queue& queue_;
  cl::Kernel kernel_;
  int group_size_;
};

class ClOwnProgram final : public Program {
 public:
  ClOwnProgram(Queue& queue, ClOwnKernel own) : queue_(queue), own_(std::move(own)) {}

  void launch(std::span<Buffer* const> buffers, const Arguments& /*arguments*/, Range /*groups*/) override {
    with_opencl([&] {
      for (std::size_t i = 0; i < buffers.size(); ++i)
        own_.kernel.setArg(own_.buffer_places[i], static_cast<ClBuffer*>(buffers[i])->memory());
      queue_.commands.enqueueNDRangeKernel(own_.kernel, cl::NullRange, own_.global, own_.local, nullptr,
                                           queue_.event_for_launch());
    });
  }

 private:
  Queue& queue_;
  ClOwnKernel own_;
};

class ClDevice final : public Device {
 public:
  ClDevice(cl::Device device, DeviceInfo info, ProgramStore store)
      : device_(std::move(device)), info_(std::move(info)), store_(std::move(store)) {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  void start() override {
    if (queue_.commands() != nullptr) return;
    with_opencl([&] {
      context_ = cl::Context(device_);
      queue_.commands = cl::CommandQueue(context_, device_, CL_QUEUE_PROFILING_ENABLE);
    });
    // The process's exit frees a context sooner than NVIDIA's driver does. Only one is left to it, for the
    // sake of programs that make many.
    [[maybe_unused]] static const cl_int kept = clRetainContext(context_());
  }

  std::unique_ptr<Buffer> allocate(std::int64_t size) override {
    return with_opencl([&] {
      const cl::Buffer memory(context_, CL_MEM_READ_WRITE, static_cast<std::size_t>(size));
      return std::make_unique<ClBuffer>(queue_, memory);
    });
  }

  // Drivers pin such a buffer, and know a pointer into it when they see one.
  std::span<std::byte> staging(std::int64_t size) override {
    if (!staging_ || std::ssize(staging_->bytes()) < size) {
      staging_.reset();
      with_opencl([&] {
        staging_.emplace(queue_.commands, cl::Buffer(context_, CL_MEM_ALLOC_HOST_PTR, size),
                         CL_MAP_READ | CL_MAP_WRITE, size);
      });
    }
    return staging_.value().bytes().first(size);
  }

  Program& program(const Kernel& kernel) override {
    auto found = programs_.find(kernel);
    if (found == programs_.end()) {
      found = programs_
                  .emplace(kernel, with_opencl([&]() -> std::unique_ptr<Program> {
                             if (kernel.own)
                               return std::make_unique<ClOwnProgram>(queue_, build(*kernel.own));
                             return std::make_unique<ClProgram>(queue_, fitting(build(kernel), kernel),
                                                                kernel.group_size);
                           }))
                  .first;
    }
    return *found->second;
  }

  [[nodiscard]] bool would_cache(const Kernel& kernel) const override {
    return !programs_.contains(kernel) &&
           store_.cache.lacks(ProgramCache::key(info_, build_options, source_of(kernel).text));
  }

  [[nodiscard]] TransferCounts transfer_counts() const override { return queue_.counts; }

  void flush() override {
    with_opencl([&] { queue_.commands.flush(); });
  }

  void start_timer(std::size_t launches) override {
    queue_.events.clear();
    queue_.launches_to_time = launches;
  }

  std::optional<double> finish() override {
    return with_opencl([&]() -> std::optional<double> {
      queue_.commands.finish();
      if (queue_.events.empty() || queue_.events.back()() == nullptr) return std::nullopt;
      // Unlike finish, this fails if a launch ended abnormally.
      cl::WaitForEvents(queue_.events);
      const cl_ulong start = queue_.events.front().getProfilingInfo<CL_PROFILING_COMMAND_START>();
      const cl_ulong end = queue_.events.back().getProfilingInfo<CL_PROFILING_COMMAND_END>();
      return static_cast<double>(end - start) * 1e-9;
    });
  }

 private:
  [[nodiscard]] ProgramSource source_of(Kernel kernel) const {
    for (const std::string& name : info_.workarounds)
      kernel.definitions += fmt::format("#define {} 1\n", name);
    return store_.sources.assemble(Api::cl, kernel);
  }

  [[nodiscard]] cl::Kernel fitting(const cl::Kernel& built, const Kernel& kernel) const {
    // NVIDIA's driver launches larger groups, with more local memory, than it reports.
    if (has_extension(device_, "cl_nv_device_attribute_query")) return built;
    const std::size_t group_size = built.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_);
    const cl_ulong bytes = built.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(device_);
    if (std::cmp_less(group_size, kernel.group_size)) {
      throw KernelTooLarge(unsupported("the driver runs {} in groups of up to {}, and it was planned with {}",
                                       kernel.name, group_size, kernel.group_size),
                           static_cast<int>(group_size), true);
    }
    if (std::cmp_greater(bytes, info_.features.local_memory_bytes)) {
      throw KernelTooLarge(unsupported("the driver needs {} bytes of local memory for {}, and there are {}",
                                       bytes, kernel.name, info_.features.local_memory_bytes),
                           kernel.group_size, false);
    }
    return built;
  }

  [[nodiscard]] bool needs(const char* workaround) const {
    return std::ranges::count(info_.workarounds, workaround) > 0;
  }

  [[nodiscard]] ProgramLock lock_for(const std::string& key) const {
    return needs(locked_builds) ? ProgramLock(pocl_cache_folder(), key) : ProgramLock();
  }

  // PoCL names a program's folder by its options and preprocessed source, which two keys could share.
  [[nodiscard]] std::string option_for(const std::string& key) const {
    return needs(locked_builds) ? " -DTENSOROP_PROGRAM=_" + key : "";
  }

  ClOwnKernel build(const OwnKernel& own) {
    const std::string key = ProgramCache::key(info_, "", own.text_to_compile());
    const ProgramLock lock = lock_for(key);
    return build_own_kernel(context_, device_, own, option_for(key));
  }

  cl::Kernel build(const Kernel& kernel) {
    const ProgramSource source = source_of(kernel);
    const std::string key = ProgramCache::key(info_, build_options, source.text);
    const ProgramLock lock = lock_for(key);
    if (auto cached = from_cache(key, kernel.name)) return *cached;

    const std::string options = build_options + option_for(key);
    cl::Program program = needs(trial_builds)
                              ? first_that_survives(kernel, source, options)
                              : built(cl::Program(context_, source.text), kernel, source, options);
    if (wants_sm_90a(source.text))
      program = built(from_binary(retargeted_to_sm_90a(binary_of(program))), kernel, source, options);
    if (store_.cache.enabled()) store_.cache.store(key, binary_of(program));
    return {program, kernel.name.c_str()};
  }

  cl::Program built(const cl::Program& program, const Kernel& kernel, const ProgramSource& source,
                    const std::string& options) {
    try {
      program.build(device_, options.c_str());
    } catch (const cl::Error& error) {
      if (error.err() != CL_BUILD_PROGRAM_FAILURE) throw;
      throw compile_error(kernel, source, program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_),
                          driver_failure_advice());
    }
    return program;
  }

  cl::Program first_that_survives(const Kernel& kernel, const ProgramSource& source,
                                  const std::string& options) {
    for (const char* wording :
         {"", " -DNO_UNROLL_HINTS", " -DNO_UNROLL_HINTS -DNO_FORCED_INLINING", " -cl-opt-disable"}) {
      cl::Program program = built(cl::Program(context_, source.text), kernel, source, options + wording);
      // Asking for the binary runs the passes that a first launch would, and leaves it in PoCL's cache.
      if (survives([&] { binary_of(program); })) return program;
    }
    throw compile_error(kernel, source, "its compiler crashed", driver_failure_advice());
  }

  static std::string binary_of(const cl::Program& program) {
    const auto binary = program.getInfo<CL_PROGRAM_BINARIES>().at(0);
    return {binary.begin(), binary.end()};
  }

  cl::Program from_binary(const std::string& binary) {
    return {context_, {device_}, cl::Program::Binaries{{binary.begin(), binary.end()}}};
  }

  std::optional<cl::Kernel> from_cache(const std::string& key, const std::string& entry) {
    const auto binary = store_.cache.load(key);
    if (!binary) return std::nullopt;
    try {
      const cl::Program program = from_binary(*binary);
      program.build(device_, build_options);
      return cl::Kernel(program, entry.c_str());
    } catch (const cl::Error&) {
      return std::nullopt;
    }
  }

  cl::Device device_;
  DeviceInfo info_;
  ProgramStore store_;
  cl::Context context_;
  Queue queue_;
  std::optional<ClMapping> staging_;
  std::map<Kernel, std::unique_ptr<Program>> programs_;
};

}  // namespace

std::unique_ptr<Device> make_cl_device(const cl::Device& device, DeviceInfo info, const ProgramStore& store) {
  return std::make_unique<ClDevice>(device, std::move(info), store);
}

}  // namespace tensorop
