#include "cli/part_flags.hpp"

#include "editing/test_folder_writer.hpp"

namespace tensorop {

void PartFlags::add_to(Command& command) {
  command.options.insert(
      command.options.end(),
      {required(text_option("-o,--output", "DIR", "The test folder to write", folder, Completes::folder)),
       switch_option("--force", "Replace the model and the data sets that are in that folder", force)});
  model.add_with_arguments(command, path, tensors, true);
  add_seed_flag(command, seed);
  add_memory_flag(command, device.options.max_memory);
  report.add_to(command);
}

OpenPartFlags::OpenPartFlags(const PartFlags& flags)
    : file(flags.path),
      inputs(ModelFlags::open(file.model(), flags.model.request(flags.tensors, flags.seed))),
      devices(flags.device.options),
      progress(!flags.report.quiet),
      place(place_on_one({devices, {"ref"}}, model_options(flags.device, progress))) {
  require_room_for_test(flags.folder, FilesRead(inputs.files), flags.force);
}

}  // namespace tensorop
