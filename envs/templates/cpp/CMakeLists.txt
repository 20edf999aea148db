cmake_minimum_required(VERSION 3.16)
project(@library@_plugin LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

add_library(game MODULE game.cpp)
target_include_directories(game PRIVATE include)
set_target_properties(game PROPERTIES OUTPUT_NAME @library@ CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON
                                      CXX_VISIBILITY_PRESET hidden)

option(KNURL_CUDA "Also step the game on a GPU, for sweeps with run.device=cuda" OFF)
if(KNURL_CUDA)
  cmake_minimum_required(VERSION 3.25)
  set(CMAKE_CUDA_ARCHITECTURES 80 90 CACHE STRING "The GPUs to build for")
  enable_language(CUDA)
  set_source_files_properties(game.cpp PROPERTIES LANGUAGE CUDA)
  set_target_properties(game PROPERTIES CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}" CUDA_VISIBILITY_PRESET hidden)
  # CUDA inherits the required standard, but Debian 12's CMake does not know nvcc's flag for C++20.
  set_target_properties(game PROPERTIES CUDA_STANDARD_REQUIRED OFF)
  target_compile_options(game PRIVATE -std=c++20)
  target_compile_definitions(game PRIVATE KNURL_CUDA)
  # A function that lacks KNURL_DEVICE would otherwise compile with a warning, and fail on the GPU.
  target_compile_options(game PRIVATE --expt-relaxed-constexpr --Werror=cross-execution-space-call --diag-error=20011,20014)
endif()
