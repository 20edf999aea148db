# How Knurl's own targets are compiled and where they land. The build folder is laid out like an installation:
# bin/knurl, lib/libknurl.so, and lib/knurl/ for what is loaded at run time.
set(knurl_bin "${PROJECT_BINARY_DIR}/bin")
set(knurl_lib "${PROJECT_BINARY_DIR}/lib")
set(knurl_bundled_envs acrobot bit_flip cartpole connect_four mountain_car mountain_car_continuous pendulum tic_tac_toe)

if(KNURL_SANITIZE)
  add_compile_options(-fsanitize=${KNURL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${KNURL_SANITIZE})
endif()

# OPTIMIZE lowers the level of an optimized build, for code that runs once: -O3 there only makes the build slow.
function(knurl_compile target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" OPTIMIZE "")
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                                           -fno-semantic-interposition)
  if(KNURL_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
  # A project that fetches Knurl and names no build type should still get a fast one.
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O3 -DNDEBUG>)
  if(DEFINED arg_OPTIMIZE)
    target_compile_options(${target} PRIVATE $<$<OR:$<CONFIG:>,$<CONFIG:Release>>:-O${arg_OPTIMIZE}>)
  endif()
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF POSITION_INDEPENDENT_CODE ON
                                             INSTALL_RPATH_USE_LINK_PATH ON UNITY_BUILD ${KNURL_UNITY}
                                             UNITY_BUILD_BATCH_SIZE 40)
endfunction()

# The .cpp files under FOLDERS, less those that match EXCEPT.
function(knurl_sources result)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" EXCEPT FOLDERS)
  list(TRANSFORM arg_FOLDERS APPEND "/*.cpp")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" ${arg_FOLDERS})
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "${arg_EXCEPT}")
  endif()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Those files as a part of libknurl: the target knurl_NAME.
function(knurl_objects name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" OPTIMIZE USES)
  knurl_sources(sources ${arg_UNPARSED_ARGUMENTS})
  add_library(knurl_${name} OBJECT ${sources})
  knurl_compile(knurl_${name} OPTIMIZE ${arg_OPTIMIZE})
  target_include_directories(knurl_${name} SYSTEM PRIVATE "${BOOST_INCLUDE_DIR}")
  target_link_libraries(knurl_${name} PRIVATE fmt::fmt ${arg_USES})
  target_link_libraries(knurl_library PRIVATE $<BUILD_INTERFACE:knurl_${name}>)
endfunction()

# A shared library that is loaded at run time, as FOLDER/NAME.so.
function(knurl_module target folder name)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" OPTIMIZE "")
  add_library(${target} MODULE ${arg_UNPARSED_ARGUMENTS})
  list(TRANSFORM arg_OPTIMIZE PREPEND "OPTIMIZE;")
  knurl_compile(${target} ${arg_OPTIMIZE})
  # The generator expression keeps multi-config generators from adding a folder.
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY "$<1:${folder}>")
endfunction()
