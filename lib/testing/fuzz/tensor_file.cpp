// The contents of a file: .npy, .npz, safetensors, PNG and JPEG.

#include <sys/mman.h>

#include "exercise.hpp"
#include "io/files/descriptor.hpp"

namespace tensorop {

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const Descriptor file(memfd_create("fuzz", MFD_CLOEXEC));
  if (!file.write_all(std::as_bytes(std::span(data, size)))) std::abort();
  accept_refusal([&] {
    for (const SourceListing::Entry& entry :
         list_sources(fmt::format("/proc/self/fd/{}", file.get())).entries) {
      accept_refusal([&] {
        if (entry.source) exercise(*entry.source);
      });
    }
  });
  return 0;
}

}  // namespace tensorop
