# libknurl, and the program. A folder's target has every .cpp under it, but those that a part or a program has claimed.

# Shared, so that it can find its plugins and back ends beside itself, in whatever program uses it. Raise SOVERSION
# in a release that changes a public struct.
add_library(knurl_library SHARED)
set_target_properties(knurl_library PROPERTIES OUTPUT_NAME knurl EXPORT_NAME library
                      LIBRARY_OUTPUT_DIRECTORY "$<1:${knurl_lib}>")
if(NOT SKBUILD) # A wheel holds no links.
  set_target_properties(knurl_library PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 2)
endif()
knurl_compile(knurl_library)
target_link_options(knurl_library PRIVATE LINKER:-Bsymbolic-functions)

knurl_objects(core FOLDERS core OPTIMIZE 2 USES ZLIB::ZLIB knurl_unicode ${CMAKE_DL_LIBS})
knurl_objects(envs FOLDERS envs EXCEPT "/(plugins|templates|remote)/" OPTIMIZE 3)
knurl_objects(remote FOLDERS envs/remote EXCEPT worker_main OPTIMIZE 1 USES knurl_transport)
knurl_objects(agents FOLDERS memories explorations agents OPTIMIZE 3)
knurl_objects(nets FOLDERS nets EXCEPT "/(torch|fused)/" OPTIMIZE 2)
knurl_objects(fused FOLDERS nets/fused OPTIMIZE 3 USES hwy::hwy)
knurl_objects(supervised FOLDERS supervised EXCEPT "/(fetch|example)\\.cpp" OPTIMIZE 2
              USES knurl_codecs nlohmann_json::nlohmann_json Threads::Threads)
knurl_objects(runners FOLDERS runners EXCEPT "/(event|graph|mpi)\\.cpp" OPTIMIZE 1
              USES ${knurl_yaml} nlohmann_json::nlohmann_json)
set_source_files_properties(nets/fused/kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # It includes itself.
if(KNURL_SANITIZE) # It is too slow to test unless it is fully inlined.
  set_source_files_properties(nets/fused/kernels.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()
target_compile_definitions(knurl_runners PRIVATE "KNURL_MPIRUN=\"${MPIEXEC_EXECUTABLE}\"")

# knurl::plugin is all that a plugin needs: headers.
add_library(knurl_plugin INTERFACE)
add_library(knurl::plugin ALIAS knurl_plugin)
set_target_properties(knurl_plugin PROPERTIES EXPORT_NAME plugin)
target_compile_features(knurl_plugin INTERFACE cxx_std_20)
set(knurl_plugin_headers include/knurl/envs/canvas.hpp include/knurl/envs/plugin.h include/knurl/envs/plugin.hpp
    include/knurl/core/device.hpp include/knurl/envs/cuda.hpp include/knurl/envs/players.hpp include/knurl/envs/spaces.hpp)
target_sources(knurl_plugin INTERFACE FILE_SET HEADERS BASE_DIRS include FILES ${knurl_plugin_headers})

# knurl::knurl is the library, its public headers, and the parts that it loads at run time.
add_library(knurl INTERFACE)
add_library(knurl::knurl ALIAS knurl)
target_compile_features(knurl INTERFACE cxx_std_20)
target_link_libraries(knurl INTERFACE knurl_library $<BUILD_INTERFACE:${knurl_runtime}>)
file(GLOB_RECURSE knurl_headers CONFIGURE_DEPENDS include/*.h include/*.hpp)
target_sources(knurl INTERFACE FILE_SET HEADERS BASE_DIRS include FILES ${knurl_headers})

include(EnvParts)
include(LateParts)

knurl_sources(knurl_tools FOLDERS tools EXCEPT "/server\\.cpp")
add_executable(knurl_program ${knurl_tools})
add_executable(knurl::program ALIAS knurl_program)
knurl_compile(knurl_program OPTIMIZE 1)
set_target_properties(knurl_program PROPERTIES OUTPUT_NAME knurl EXPORT_NAME program RUNTIME_OUTPUT_DIRECTORY "$<1:${knurl_bin}>")
target_compile_definitions(knurl_program PRIVATE KNURL_VERSION="${PROJECT_VERSION}")
target_include_directories(knurl_program SYSTEM PRIVATE "${BOOST_INCLUDE_DIR}")
target_link_libraries(knurl_program PRIVATE knurl fmt::fmt CLI11::CLI11 GIF::GIF nlohmann_json::nlohmann_json Threads::Threads)
