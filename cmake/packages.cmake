# `cpack` in the build folder makes a .deb and a tarball.
include(GNUInstallDirs)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
# To copy and edit, for --kernel-dir.
install(DIRECTORY cl glsl portable DESTINATION ${CMAKE_INSTALL_DATADIR}/tensorop)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "tensorop maintainers" CACHE STRING "The .deb's maintainer")
set(CPACK_PACKAGE_FILE_NAME tensorop-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_layout.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "tensorop runs and times ONNX models, and single operators, on
NumPy, safetensors, PNG and JPEG files, through OpenCL, OpenGL ES or Vulkan. It
compares results with a host reference, which needs no driver.")

# Drivers are loaded at run time, and the program works without any.
set(drivers "")
if(TENSOROP_OPENCL)
  list(APPEND drivers "pocl-opencl-icd | opencl-icd")
endif()
if(TENSOROP_GLES)
  list(APPEND drivers libegl1 libgles2 libgl1-mesa-dri)
endif()
if(TENSOROP_VULKAN)
  list(APPEND drivers libvulkan1 "mesa-vulkan-drivers | vulkan-icd")
endif()
list(JOIN drivers ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)

include(CPack)
