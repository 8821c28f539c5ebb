# What the layers do not install themselves, and the packages. The components are:
#   core          leapp, its libraries, headers and Python package
#   dependencies  the distribution's libraries that leapp links
#   cuda          see Toolkit.cmake
#   samples
#   tests         only on request

# find_package(leapp) gives leapp::runtime and leapp::annotate.
set_target_properties(leapp_runtime PROPERTIES EXPORT_NAME runtime)
set_target_properties(leapp_annotate PROPERTIES EXPORT_NAME annotate)
install(TARGETS leapp_annotate EXPORT leapp_runtime INCLUDES DESTINATION include)
install(EXPORT leapp_runtime NAMESPACE leapp:: FILE leappConfig.cmake DESTINATION lib/cmake/leapp)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(leappConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/leappConfigVersion.cmake" DESTINATION lib/cmake/leapp)

install(DIRECTORY schemas DESTINATION share/leapp)
install(FILES README.md DESTINATION share/doc/leapp)
install(DIRECTORY docs DESTINATION share/doc/leapp)
include("${CMAKE_CURRENT_LIST_DIR}/Notices.cmake")

# Their sonames differ on the next distribution. In a folder of their own they shadow nothing for other
# programs. The C and C++ runtimes and CUDA must be the host's own.
set(sysroot_folders "")
if(CMAKE_SYSROOT)
  set(sysroot_folders DIRECTORIES "${CMAKE_SYSROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}"
                      "${CMAKE_SYSROOT}/lib/${CMAKE_LIBRARY_ARCHITECTURE}")
endif()
install(RUNTIME_DEPENDENCY_SET leapp_dependencies ${sysroot_folders}
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|stdc\\+\\+|gcc_s)\\.so" "^lib(cuda|cupti|nvrtc)"
  LIBRARY DESTINATION lib/leapp COMPONENT dependencies)

# Only the .deb has links from where Debian's Python and zsh look.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/cmake")
file(CREATE_LINK ../../python/leapp_cuda "${PROJECT_BINARY_DIR}/cmake/leapp_cuda" SYMBOLIC)
install(FILES "${PROJECT_BINARY_DIR}/cmake/leapp_cuda" DESTINATION lib/python3/dist-packages
        COMPONENT debian EXCLUDE_FROM_ALL)
file(CREATE_LINK ../site-functions/_leapp "${PROJECT_BINARY_DIR}/cmake/_leapp" SYMBOLIC)
install(FILES "${PROJECT_BINARY_DIR}/cmake/_leapp" DESTINATION share/zsh/vendor-completions
        COMPONENT debian EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR TGZ)
if(NOT CMAKE_CROSSCOMPILING)  # a .deb takes its architecture and dependencies from the machine that makes it
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_NAME leapp-cuda)  # "leapp" is NVIDIA's on PyPI, and an upgrade tool's in distributions
set(CPACK_PACKAGE_CONTACT "The leapp maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
set(CPACK_PACKAGE_FILE_NAME "leapp-cuda-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PROJECT_CONFIG_FILE "${CMAKE_CURRENT_LIST_DIR}/PackageContents.cmake")
set(CPACK_LEAPP_BINARY_DIR "${PROJECT_BINARY_DIR}")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "It records a region at the driver, prunes it, packs it into an ONNX node and\nreplays it. Running a model needs an NVIDIA driver for CUDA 12.4 or later.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "graphviz, python3, python3-numpy, cuda-cupti-13-0, cuda-nvdisasm-13-0, cuda-nvrtc-13-0")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${CMAKE_CURRENT_LIST_DIR}/debian/prerm")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
