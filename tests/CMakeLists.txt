# Catch2 tests the library from inside. pytest uses the program as a user does, beside the real Gymnasium, PyYAML,
# safetensors, NumPy, Pillow, scikit-learn, TensorBoard, onnxruntime and PyTorch.
find_package(Catch2 CONFIG REQUIRED)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)

add_library(knurl_test_main OBJECT support/main.cpp)
knurl_compile(knurl_test_main)
target_include_directories(knurl_test_main INTERFACE .)
target_link_libraries(knurl_test_main PUBLIC knurl fmt::fmt Catch2::Catch2)
if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
  target_link_libraries(knurl_test_main PUBLIC Catch2::Catch2WithMain)
endif()

function(knurl_test name)
  add_executable(test_${name} ${ARGN})
  knurl_compile(test_${name})
  target_link_libraries(test_${name} PRIVATE knurl_test_main)
  target_compile_options(test_${name} PRIVATE -O0) # They spend their time in the library, and so compile much sooner.
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

knurl_test(core core/schedule_test.cpp core/state_test.cpp core/host_test.cpp core/parallel_test.cpp)
knurl_test(envs envs/driver_test.cpp envs/plugin_test.cpp envs/wrappers_test.cpp)
knurl_test(protocol envs/protocol_test.cpp envs/protocol_fuzzer.cpp)
target_link_libraries(test_protocol PRIVATE knurl_transport)
knurl_test(memories memories/frames_test.cpp memories/memory_test.cpp memories/priorities_test.cpp
                    memories/rollout_test.cpp memories/hindsight_test.cpp)
knurl_test(explorations explorations/exploration_test.cpp)
knurl_test(nets nets/estimator_test.cpp nets/fused_test.cpp)
add_executable(test_targets nets/targets_agree.cpp)
knurl_compile(test_targets OPTIMIZE 0)
target_link_libraries(test_targets PRIVATE knurl fmt::fmt)
add_test(NAME targets COMMAND test_targets)
knurl_test(agents agents/dqn_test.cpp agents/targets_test.cpp agents/true_values_test.cpp
                  agents/policy_head_test.cpp agents/actor_critic_test.cpp agents/recurrent_test.cpp)
knurl_test(allocations agents/allocation_test.cpp)
knurl_test(runners runners/config/config_errors_test.cpp runners/config/config_test.cpp runners/train/hooks_test.cpp
                   runners/formats/safetensors_test.cpp runners/train/train_test.cpp)
knurl_test(supervised supervised/data_test.cpp supervised/readers_test.cpp supervised/readers_fuzzer.cpp)
target_include_directories(test_supervised SYSTEM PRIVATE "${BOOST_INCLUDE_DIR}")
if(TARGET knurl_download)
  add_executable(test_fetch supervised/fetch.cpp)
  knurl_compile(test_fetch)
  target_link_libraries(test_fetch PRIVATE knurl)
endif()
if(LibTorch_FOUND)
  target_compile_definitions(knurl_test_main INTERFACE KNURL_HAS_TORCH)
  knurl_test(backends_agree nets/backends_agree_test.cpp nets/layers_test.cpp)
else()
  add_test(NAME backends_agree COMMAND "${CMAKE_COMMAND}" -E echo "skipped: Knurl was built without LibTorch")
  set_tests_properties(backends_agree PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endif()

foreach(name faulty nonconforming structured other_abi first_header)
  knurl_module(test_${name}_plugin "${CMAKE_CURRENT_BINARY_DIR}" ${name} envs/plugins/${name}.c)
endforeach()
target_include_directories(test_first_header_plugin BEFORE PRIVATE envs/plugins/first_header)
knurl_module(test_parts_game "${CMAKE_CURRENT_BINARY_DIR}" parts_game envs/plugins/parts_game.cpp)
knurl_module(test_chase_game "${CMAKE_CURRENT_BINARY_DIR}" chase_game envs/plugins/chase_game.cpp)
# So that they are compiled with warnings, and linted.
knurl_module(test_c_template "${CMAKE_CURRENT_BINARY_DIR}" c_template ../envs/templates/c/game.c)
knurl_module(test_players_template "${CMAKE_CURRENT_BINARY_DIR}" players_template ../envs/templates/players/game.cpp)
knurl_module(test_cpp_template "${CMAKE_CURRENT_BINARY_DIR}" cpp_template ../envs/templates/cpp/game.cpp)

function(knurl_pytest name)
  add_test(NAME ${name} COMMAND Python::Interpreter -m pytest -q -rs ${ARGN} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set(variables "KNURL_BUILD=${PROJECT_BINARY_DIR}" "CXX=${CMAKE_CXX_COMPILER}" "KNURL_SANITIZE=${KNURL_SANITIZE}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${variables}" TIMEOUT 1800)
  if(KNURL_SANITIZE) # Training is about ten times as slow.
    set_tests_properties(${name} PROPERTIES TIMEOUT 5400)
  endif()
endfunction()

knurl_pytest(remote tests/envs/remote)
knurl_pytest(data tests/supervised -k "not streaming")
knurl_pytest(streaming tests/supervised/test_tasks.py -k streaming) # Apart, for ThreadSanitizer.
knurl_pytest(cores tests/agents/test_cores.py) # Likewise.
knurl_pytest(resume tests/runners/train/resume)
knurl_pytest(export tests/runners/export)
knurl_pytest(sweep tests/tools/sweep)
set_tests_properties(sweep PROPERTIES PROCESSORS 2) # Ranks spin while they wait for each other.
if(TARGET knurl_python OR (KNURL_ALL_PARTS AND NOT KNURL_SANITIZE))
  knurl_pytest(python tests/python)
  set_tests_properties(python PROPERTIES ENVIRONMENT_MODIFICATION "PYTHONPATH=set:${PROJECT_BINARY_DIR}/python")
endif()
knurl_pytest(mirror tests/runners/store/test_mirror.py)
knurl_pytest(board tests/tools/board)
knurl_pytest(bundled tests/envs/test_bundled.py tests/envs/test_mujoco.py)
if(KNURL_SANITIZE MATCHES address) # Python itself loads these plugins, so it must start with their sanitizer.
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libasan.so OUTPUT_VARIABLE asan_runtime
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  set_tests_properties(bundled PROPERTIES ENVIRONMENT_MODIFICATION
                       "LD_PRELOAD=set:${asan_runtime}:libstdc++.so.6;ASAN_OPTIONS=string_append::detect_leaks=0")
endif()
knurl_pytest(program --ignore tests/packaging --ignore tests/envs/remote --ignore tests/supervised
             --ignore tests/runners/train/resume --ignore tests/runners/export --ignore tests/tools/sweep
             --ignore tests/cuda --ignore tests/agents/test_cores.py --ignore tests/runners/store/test_mirror.py
             --ignore tests/python --ignore tests/tools/board --ignore tests/envs/test_bundled.py --ignore tests/envs/test_mujoco.py)
if(NOT KNURL_SANITIZE MATCHES thread) # It cannot follow fibers.
  add_subdirectory(cuda)
endif()
if(KNURL_INSTALL)
  knurl_pytest(packaging tests/packaging)
  set_tests_properties(packaging PROPERTIES LABELS packaging TIMEOUT 3000) # It builds Knurl once more.
endif()
