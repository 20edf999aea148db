cmake_minimum_required(VERSION 3.25)
project(knurl VERSION 0.1.0 DESCRIPTION "Fast reinforcement learning from one YAML file" LANGUAGES C CXX)

option(KNURL_TORCH "Build the torch back end, where LibTorch is found" ON)
option(KNURL_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(KNURL_INSTALL "Add Knurl's install and package rules" ${PROJECT_IS_TOP_LEVEL})
option(KNURL_WERROR "Make warnings errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

list(PREPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Dependencies)
include(Targets)

add_subdirectory(src/knurl)

if(KNURL_TESTS)
  enable_testing()
  add_subdirectory(examples)
  foreach(example own_loop experiment catch_game)
    knurl_compile(${example})
  endforeach()
  add_subdirectory(tests)
endif()
if(KNURL_INSTALL)
  include(Install)
endif()
