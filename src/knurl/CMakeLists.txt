# Shared, so that it can find its plugins and back ends beside itself, in whatever program uses it.
add_library(knurl_library SHARED)
set_target_properties(knurl_library PROPERTIES OUTPUT_NAME knurl EXPORT_NAME library VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} LIBRARY_OUTPUT_DIRECTORY "$<1:${knurl_lib}>")
knurl_compile(knurl_library)
target_link_options(knurl_library PRIVATE LINKER:-Bsymbolic-functions)

knurl_folder(core SOURCES archive.cpp array.cpp files.cpp host.cpp option.cpp schedule.cpp words.cpp USES ${CMAKE_DL_LIBS})
target_include_directories(knurl_core SYSTEM PRIVATE "${BOOST_INCLUDE_DIR}")
knurl_folder(envs USES knurl_transport SOURCES
  conformance.cpp describe.cpp driver.cpp env.cpp guard.cpp info_log.cpp loader.cpp plugin_env.cpp plugin_spec.cpp
  random_player.cpp scaffold.cpp space.cpp wrappers/actions.cpp wrappers/flatten.cpp wrappers/images.cpp
  wrappers/normalize.cpp wrappers/stack.cpp wrappers/wrappers.cpp remote/child.cpp remote/handshake.cpp remote/keys.cpp
  remote/link.cpp remote/listener.cpp remote/message.cpp remote/remote_env.cpp remote/server.cpp remote/session.cpp
  remote/shared_rows.cpp remote/sockets.cpp remote/worker.cpp)
knurl_folder(memories SOURCES columns.cpp frames.cpp memory.cpp n_step.cpp priorities.cpp rollout.cpp)
knurl_folder(explorations SOURCES exploration.cpp)
knurl_folder(nets USES hwy::hwy SOURCES
  backends.cpp describe.cpp describe_layers.cpp estimator.cpp loss.cpp plan.cpp planner.cpp shapes.cpp
  fused/fused_estimator.cpp fused/kernels.cpp fused/layer.cpp)
set_source_files_properties(nets/fused/kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # It includes itself.
if(KNURL_SANITIZE) # It is too slow to test unless it is fully inlined.
  set_source_files_properties(nets/fused/kernels.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()
knurl_folder(agents SOURCES checks.cpp describe.cpp dqn.cpp play.cpp pqn.cpp q_agent.cpp recipe.cpp targets.cpp value_head.cpp)
knurl_folder(supervised USES knurl_codecs nlohmann_json::nlohmann_json Threads::Threads SOURCES
  class_weights.cpp describe.cpp design.cpp head.cpp learner.cpp metric_choice.cpp metrics.cpp data/batch.cpp
  data/corpus.cpp data/cursor.cpp data/cursor_arrays.cpp data/encoding.cpp data/encoding_text.cpp data/examples.cpp
  data/feed.cpp data/field.cpp data/inherit.cpp data/kinds.cpp data/packer.cpp data/roles.cpp data/splitter.cpp
  data/statistics.cpp data/stream.cpp download/named.cpp readers/array_file.cpp readers/arrays.cpp readers/bytes.cpp
  readers/checksums.cpp readers/cifar.cpp readers/dialect.cpp readers/folder.cpp readers/json_lines.cpp readers/keyed.cpp readers/memory.cpp
  readers/paths.cpp readers/picture.cpp readers/record.cpp readers/source.cpp readers/table.cpp readers/tfrecord.cpp
  readers/words.cpp)
knurl_folder(runners USES ${knurl_yaml} nlohmann_json::nlohmann_json SOURCES
  agent_plan.cpp agent_task.cpp copies.cpp defaults.cpp describe.cpp final_evaluation.cpp progress.cpp results.cpp run_folder.cpp
  run_names.cpp safetensors.cpp saved_config.cpp sheet.cpp supervised_pictures.cpp supervised_task.cpp task.cpp train.cpp
  training_run.cpp transfer.cpp watch.cpp predict/agent_predictor.cpp
  predict/carried.cpp predict/predict.cpp predict/supervised_predictor.cpp
  config/config.cpp config/merge.cpp config/node.cpp config/parse.cpp config/read.cpp
  config/scalars.cpp config/schema.cpp config/text.cpp config/write.cpp
  checkpoints/manifest.cpp checkpoints/record.cpp checkpoints/saved_model.cpp checkpoints/segments.cpp
  checkpoints/slot.cpp resume/changes.cpp resume/resumption.cpp tensorboard/event_file.cpp
  hooks/checkpoints.cpp hooks/metrics.cpp hooks/progress.cpp hooks/steering.cpp steering.cpp hooks/stopping.cpp hooks/tensorboard.cpp
  export/agent_model.cpp export/export.cpp export/portable.cpp export/supervised_model.cpp export/c/header.cpp
  export/c/layers.cpp export/c/routines.cpp export/c/source.cpp export/onnx/builder.cpp export/onnx/layers.cpp
  export/onnx/model.cpp export/onnx/steps.cpp csv.cpp config/matrix.cpp ranks/ranks.cpp
  sweep/clusters.cpp sweep/members.cpp sweep/options.cpp sweep/pool.cpp sweep/sweep.cpp
  compare/chart.cpp compare/comparison.cpp compare/log.cpp compare/statistics.cpp compare/stored_run.cpp compare/tables.cpp
  board/board.cpp board/catalog.cpp board/curves.cpp show/batch.cpp show/episode.cpp)
target_include_directories(knurl_runners SYSTEM PRIVATE "${BOOST_INCLUDE_DIR}")
set_source_files_properties(runners/ranks/ranks.cpp PROPERTIES COMPILE_DEFINITIONS "KNURL_MPIRUN=\"${MPIEXEC_EXECUTABLE}\"")
if(indicators_FOUND)
  target_link_libraries(knurl_runners PRIVATE indicators::indicators)
  target_compile_definitions(knurl_runners PRIVATE KNURL_HAS_INDICATORS)
endif()

# knurl::plugin is all that a plugin needs: headers.
add_library(knurl_plugin INTERFACE)
add_library(knurl::plugin ALIAS knurl_plugin)
set_target_properties(knurl_plugin PROPERTIES EXPORT_NAME plugin)
target_compile_features(knurl_plugin INTERFACE cxx_std_20)
target_sources(knurl_plugin INTERFACE FILE_SET HEADERS BASE_DIRS .. FILES envs/canvas.hpp envs/plugin.h envs/plugin.hpp)

# knurl::knurl is the library, its public headers, and the parts that it loads at run time.
add_library(knurl INTERFACE)
add_library(knurl::knurl ALIAS knurl)
target_compile_features(knurl INTERFACE cxx_std_20)
target_link_libraries(knurl INTERFACE knurl_library $<BUILD_INTERFACE:${knurl_runtime}>)
target_sources(knurl INTERFACE FILE_SET HEADERS BASE_DIRS .. FILES
  knurl.hpp core/array.hpp core/error.hpp core/schedule.hpp core/setting.hpp envs/options.hpp memories/options.hpp
  memories/transitions.hpp explorations/options.hpp nets/custom.hpp nets/layers.hpp nets/options.hpp agents/agent.hpp
  supervised/extensions.hpp supervised/options.hpp runners/experiment.hpp runners/hook.hpp runners/run.hpp
  runners/safetensors.hpp)

include(EnvParts)
include(LateParts)

if(LibTorch_FOUND)
  knurl_module(knurl_torch "${knurl_lib}/knurl" backend_torch nets/torch/custom.cpp nets/torch/net.cpp
               nets/torch/optimizer.cpp nets/torch/torch_estimator.cpp)
  target_link_libraries(knurl_torch PRIVATE knurl_library LibTorch::LibTorch)
  add_dependencies(knurl knurl_torch)
endif()

add_executable(knurl_program runners/cli/commands.cpp runners/cli/env_bench.cpp runners/cli/env_commands.cpp
                             runners/cli/env_config.cpp runners/cli/flags.cpp runners/cli/main.cpp runners/cli/output.cpp
                             runners/cli/predict_command.cpp runners/cli/show_commands.cpp runners/cli/signals.cpp runners/cli/sweep_commands.cpp)
add_executable(knurl::program ALIAS knurl_program)
knurl_compile(knurl_program)
set_target_properties(knurl_program PROPERTIES OUTPUT_NAME knurl EXPORT_NAME program RUNTIME_OUTPUT_DIRECTORY "$<1:${knurl_bin}>")
target_compile_definitions(knurl_program PRIVATE KNURL_VERSION="${PROJECT_VERSION}")
target_link_libraries(knurl_program PRIVATE knurl fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)
