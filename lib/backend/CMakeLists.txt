tensorop_layer(backend USES io)

pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
target_link_libraries(tensorop_backend PRIVATE PkgConfig::xxhash)

file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cl/* ${PROJECT_SOURCE_DIR}/glsl/*
     ${PROJECT_SOURCE_DIR}/portable/*)
# A file that is only moved keeps its date, so the list is a dependency too.
file(CONFIGURE OUTPUT kernel_files.txt CONTENT "${kernel_files}")
set(embed_script ${PROJECT_SOURCE_DIR}/cmake/embed_kernels.cmake)
add_custom_command(
  OUTPUT embedded_kernels.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=embedded_kernels.cpp -P ${embed_script}
  DEPENDS ${kernel_files} ${CMAKE_CURRENT_BINARY_DIR}/kernel_files.txt ${embed_script}
  COMMENT "Embedding the kernels")
target_sources(tensorop_backend PRIVATE embedded_kernels.cpp cl/sm_90a.cpp)
target_compile_definitions(tensorop_backend PRIVATE ${api_definitions} EGL_NO_X11)

if(TENSOROP_OPENCL)
  pkg_check_modules(opencl REQUIRED IMPORTED_TARGET OpenCL)
  target_sources(tensorop_backend PRIVATE cl/cl_api.cpp cl/cl_device.cpp cl/cl_discovery.cpp cl/cl_own_kernel.cpp)
  target_link_libraries(tensorop_backend PRIVATE PkgConfig::opencl)
endif()

if(TENSOROP_VULKAN)
  find_path(volk_folder volk.c REQUIRED)
  find_path(spirv_folder spirv/unified1/spirv.hpp REQUIRED)
  find_library(glslang_limits glslang-default-resource-limits REQUIRED)
  pkg_check_modules(glslang REQUIRED spirv glslang SPIRV-Tools)
  file(GLOB vulkan_sources CONFIGURE_DEPENDS vk/*.cpp)
  target_sources(tensorop_backend PRIVATE ${vulkan_sources})
  set_source_files_properties(vk/volk.cpp vk/spirv.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  # glslang is built without the type information that this check reads.
  set_source_files_properties(vk/spirv.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=vptr)
  target_include_directories(tensorop_backend SYSTEM PRIVATE ${volk_folder} ${spirv_folder})
  # Its static libraries need each other.
  target_link_libraries(tensorop_backend PRIVATE -Wl,--start-group ${glslang_LINK_LIBRARIES} ${glslang_limits}
                                                 -Wl,--end-group ${CMAKE_DL_LIBS})
endif()

if(TENSOROP_GLES)
  pkg_check_modules(epoxy REQUIRED IMPORTED_TARGET epoxy)
  target_sources(tensorop_backend PRIVATE gles/egl_context.cpp gles/gl_buffer.cpp gles/gl_program.cpp
                                          gles/gl_array_lengths.cpp gles/gl_own_program.cpp gles/gles_device.cpp
                                          gles/gl_source_edits.cpp gles/gles_discovery.cpp)
  target_link_libraries(tensorop_backend PRIVATE PkgConfig::epoxy ${CMAKE_DL_LIBS})
endif()
