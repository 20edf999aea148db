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
  knurl_module(knurl_${name} "${knurl_lib}/knurl" ${name} "${source}.cpp" "${generated}/${stem}.pb.cc" OPTIMIZE 1)
  target_compile_options(knurl_${name} PRIVATE -w) # For the generated code. Lint checks the rest.
  add_dependencies(knurl_${name} knurl_${name}_generated)
  target_include_directories(knurl_${name} SYSTEM PRIVATE "${generated}")
  target_link_libraries(knurl_${name} PRIVATE protobuf::libprotobuf-lite)
  add_dependencies(knurl knurl_${name})
endfunction()

add_custom_target(knurl_generated)
if(Protobuf_FOUND)
  knurl_protobuf_part(tfrecord supervised/readers/example)
  knurl_protobuf_part(tensorboard runners/store/tensorboard/event)
  knurl_protobuf_part(onnx runners/export/onnx/graph)
endif()

if(knurl_downloads)
  knurl_module(knurl_download "${knurl_lib}/knurl" download supervised/download/fetch.cpp OPTIMIZE 0)
  target_link_libraries(knurl_download PRIVATE knurl_library fmt::fmt CURL::libcurl OpenSSL::Crypto LibArchive::LibArchive)
  add_dependencies(knurl knurl_download)
endif()

if(MPI_C_FOUND)
  knurl_module(knurl_mpi "${knurl_lib}/knurl" mpi runners/train/ranks/mpi.cpp OPTIMIZE 1)
  target_compile_definitions(knurl_mpi PRIVATE OMPI_SKIP_MPICXX)
  target_link_libraries(knurl_mpi PRIVATE knurl_library MPI::MPI_C)
  add_dependencies(knurl knurl_mpi)
endif()

knurl_copy_folder(tools/board/page "${knurl_lib}/knurl/board")
if(TARGET knurl_httplib)
  knurl_module(knurl_board "${knurl_lib}/knurl" board tools/board/server.cpp OPTIMIZE 0)
  target_link_libraries(knurl_board PRIVATE knurl_library knurl_httplib Threads::Threads)
  add_dependencies(knurl knurl_board)
endif()

if(LibTorch_FOUND)
  knurl_sources(knurl_torch_sources FOLDERS nets/torch)
  knurl_module(knurl_torch "${knurl_lib}/knurl" backend_torch ${knurl_torch_sources} OPTIMIZE 1)
  target_link_libraries(knurl_torch PRIVATE knurl_library LibTorch::LibTorch)
  add_dependencies(knurl knurl_torch)
endif()

if(KNURL_CUDA)
  if(NOT LibTorch_CUDA_LIBRARY)
    message(FATAL_ERROR "KNURL_CUDA needs a LibTorch that has CUDA. `make cuda` installs PyTorch's wheel.")
  endif()
  # Nothing names its symbols: loading it registers the CUDA operations.
  target_link_libraries(knurl_torch PRIVATE -Wl,--push-state,--no-as-needed "${LibTorch_CUDA_LIBRARY}" -Wl,--pop-state)
  knurl_cuda_module(knurl_cuda "${knurl_lib}/knurl" cuda agents/cuda/gpu.cu)
  add_dependencies(knurl knurl_cuda)
endif()
