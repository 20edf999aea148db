# Builds inside Knurl, or by itself against an installed Knurl.
cmake_minimum_required(VERSION 3.25)
project(knurl_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(knurl REQUIRED)
endif()

add_executable(own_loop own_loop.cpp)
target_link_libraries(own_loop PRIVATE knurl::knurl)

add_executable(experiment experiment.cpp)
target_link_libraries(experiment PRIVATE knurl::knurl)

add_executable(hooks hooks.cpp)
target_link_libraries(hooks PRIVATE knurl::knurl)

add_executable(custom_parts custom_parts.cpp)
target_link_libraries(custom_parts PRIVATE knurl::knurl)

add_library(catch_game MODULE catch_game.cpp)
target_link_libraries(catch_game PRIVATE knurl::plugin)

add_library(job_shop MODULE job_shop.cpp)
target_link_libraries(job_shop PRIVATE knurl::plugin)
