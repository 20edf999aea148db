cmake_minimum_required(VERSION 3.16)
project(@library@_plugin LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

add_library(game MODULE game.cpp)
target_include_directories(game PRIVATE include)
target_compile_features(game PRIVATE cxx_std_20)
set_target_properties(game PROPERTIES OUTPUT_NAME @library@ CXX_VISIBILITY_PRESET hidden)
