cmake_minimum_required(VERSION 3.16)
project(@library@_plugin LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

add_library(game MODULE game.c)
target_include_directories(game PRIVATE include)
target_compile_features(game PRIVATE c_std_99)
target_link_libraries(game PRIVATE m)
set_target_properties(game PROPERTIES OUTPUT_NAME @library@ C_VISIBILITY_PRESET hidden)
