# How Knurl's own targets are compiled and where they land. The build folder is laid out like an installation:
# bin/knurl, lib/libknurl.so, and lib/knurl/ for what is loaded at run time.
set(knurl_bin "${PROJECT_BINARY_DIR}/bin")
set(knurl_lib "${PROJECT_BINARY_DIR}/lib")
set(knurl_bundled_envs acrobot cartpole mountain_car pendulum tic_tac_toe)

if(KNURL_SANITIZE)
  add_compile_options(-fsanitize=${KNURL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${KNURL_SANITIZE})
endif()

function(knurl_compile target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                                           -fno-semantic-interposition)
  if(KNURL_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
  # A project that fetches Knurl and names no build type should still get a fast one.
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O3 -DNDEBUG>)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF POSITION_INDEPENDENT_CODE ON
                                             INSTALL_RPATH_USE_LINK_PATH ON UNITY_BUILD ${KNURL_UNITY}
                                             UNITY_BUILD_BATCH_SIZE 20)
endfunction()

# One folder of src/knurl, as the target knurl_FOLDER.
function(knurl_folder folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  list(TRANSFORM arg_SOURCES PREPEND "${folder}/")
  add_library(knurl_${folder} OBJECT ${arg_SOURCES})
  knurl_compile(knurl_${folder})
  target_link_libraries(knurl_${folder} PRIVATE fmt::fmt ${arg_USES})
  target_link_libraries(knurl_library PRIVATE $<BUILD_INTERFACE:knurl_${folder}>)
endfunction()

# A shared library that is loaded at run time, as FOLDER/NAME.so.
function(knurl_module target folder name)
  add_library(${target} MODULE ${ARGN})
  knurl_compile(${target})
  # The generator expression keeps multi-config generators from adding a folder.
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY "$<1:${folder}>")
endfunction()
