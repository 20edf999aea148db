# The parts that are loaded on first use, as their libraries are slow to load.

# SOURCE.cpp and SOURCE.proto, as lib/knurl/NAME.so.
function(knurl_protobuf_part name source)
  set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET source FILENAME stem)
  file(MAKE_DIRECTORY "${generated}")
  add_custom_command(OUTPUT "${generated}/${stem}.pb.cc" "${generated}/${stem}.pb.h"
                     COMMAND protobuf::protoc "--proto_path=${folder}" "--cpp_out=${generated}" ${stem}.proto
                     DEPENDS "${source}.proto" VERBATIM)
  add_custom_target(knurl_${name}_generated DEPENDS "${generated}/${stem}.pb.h")
  add_dependencies(knurl_generated knurl_${name}_generated)
  set_source_files_properties("${generated}/${stem}.pb.cc" PROPERTIES COMPILE_OPTIONS -w)
  knurl_module(knurl_${name} "${knurl_lib}/knurl" ${name} "${source}.cpp" "${generated}/${stem}.pb.cc")
  add_dependencies(knurl_${name} knurl_${name}_generated)
  target_include_directories(knurl_${name} SYSTEM PRIVATE "${generated}")
  target_link_libraries(knurl_${name} PRIVATE protobuf::libprotobuf-lite)
  add_dependencies(knurl knurl_${name})
endfunction()

add_custom_target(knurl_generated)
if(Protobuf_FOUND)
  knurl_protobuf_part(tfrecord supervised/readers/example)
  knurl_protobuf_part(tensorboard runners/tensorboard/event)
  knurl_protobuf_part(onnx runners/export/onnx/graph)
endif()

if(knurl_downloads)
  knurl_module(knurl_download "${knurl_lib}/knurl" download supervised/download/fetch.cpp)
  target_link_libraries(knurl_download PRIVATE knurl_library fmt::fmt CURL::libcurl OpenSSL::Crypto LibArchive::LibArchive)
  add_dependencies(knurl knurl_download)
endif()

if(MPI_C_FOUND)
  knurl_module(knurl_mpi "${knurl_lib}/knurl" mpi runners/ranks/mpi.cpp)
  target_compile_definitions(knurl_mpi PRIVATE OMPI_SKIP_MPICXX)
  target_link_libraries(knurl_mpi PRIVATE knurl_library MPI::MPI_C)
  add_dependencies(knurl knurl_mpi)
endif()

if(GIF_FOUND)
  knurl_module(knurl_gif "${knurl_lib}/knurl" gif runners/show/gif.cpp)
  target_link_libraries(knurl_gif PRIVATE knurl_library nlohmann_json::nlohmann_json GIF::GIF)
  add_dependencies(knurl knurl_gif)
endif()

knurl_copy_folder(runners/board/page "${knurl_lib}/knurl/board")
if(TARGET knurl_httplib)
  knurl_module(knurl_board "${knurl_lib}/knurl" board runners/board/server.cpp)
  target_link_libraries(knurl_board PRIVATE knurl_library knurl_httplib Threads::Threads)
  add_dependencies(knurl knurl_board)
endif()
