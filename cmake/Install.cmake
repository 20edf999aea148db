# `cmake --install` and the CPack archive. The layout is fixed, as libknurl.so finds its parts beside itself.
include(CMakePackageConfigHelpers)

# An installation uses its dependencies where the build found them. Only the archive carries them: see Bundle.cmake.
set(knurl_dependency_folders "${knurl_dependency_folder}")
if(LibTorch_FOUND)
  cmake_path(GET LibTorch_CPU_LIBRARY PARENT_PATH knurl_torch_folder)
  list(APPEND knurl_dependency_folders "${knurl_torch_folder}")
endif()

function(knurl_install target folder)
  cmake_path(SET lib "lib")
  cmake_path(RELATIVE_PATH lib BASE_DIRECTORY "${folder}")
  set_property(TARGET ${target} PROPERTY INSTALL_RPATH "$ORIGIN/${lib}" "$ORIGIN/${lib}/knurl/runtime"
                                                       ${knurl_dependency_folders})
  install(TARGETS ${target} ${ARGN} DESTINATION "${folder}")
endfunction()

knurl_install(knurl_program bin EXPORT knurl)
knurl_install(knurl_library lib EXPORT knurl)
knurl_install(knurl_worker lib/knurl)
foreach(env IN LISTS knurl_bundled_envs)
  knurl_install(knurl_${env} lib/knurl/envs)
endforeach()
install(DIRECTORY "${knurl_lib}/knurl/python" "${knurl_lib}/knurl/templates" "${knurl_lib}/knurl/board"
        DESTINATION lib/knurl PATTERN __pycache__ EXCLUDE)
foreach(part knurl_torch knurl_cuda knurl_tfrecord knurl_tensorboard knurl_onnx knurl_download knurl_mpi knurl_board)
  if(TARGET ${part})
    knurl_install(${part} lib/knurl)
  endif()
endforeach()
if(SKBUILD) # The prefix is the package's folder.
  knurl_install(knurl_python .)
  install(DIRECTORY "${PROJECT_BINARY_DIR}/python/" DESTINATION "${SKBUILD_PLATLIB_DIR}" PATTERN *.so EXCLUDE)
  return()
endif()
install(TARGETS knurl knurl_plugin EXPORT knurl FILE_SET HEADERS DESTINATION include)
install(DIRECTORY configs docs examples DESTINATION share/knurl)
install(FILES CHANGELOG.md CONTRIBUTING.md LICENSE README.md DESTINATION share/knurl)

configure_file(cmake/knurlConfig.cmake.in knurlConfig.cmake @ONLY)
write_basic_package_version_file(knurlConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT knurl NAMESPACE knurl:: FILE knurlTargets.cmake DESTINATION lib/cmake/knurl)
install(FILES "${PROJECT_BINARY_DIR}/knurlConfig.cmake" "${PROJECT_BINARY_DIR}/knurlConfigVersion.cmake"
              cmake/NewerRuntime.cmake DESTINATION lib/cmake/knurl)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME "knurl-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PRE_BUILD_SCRIPTS "${PROJECT_SOURCE_DIR}/cmake/Bundle.cmake")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_KNURL_OBJDUMP "${CMAKE_OBJDUMP}")
include(CPack)
