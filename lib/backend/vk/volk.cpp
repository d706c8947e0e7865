// volk finds Vulkan's loader and its functions at run time, so the program starts without them.

#define VOLK_IMPLEMENTATION
#include <volk.h>
