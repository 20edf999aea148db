# The parts of src/knurl/supervised that are loaded on first use, as their libraries are slow to load.
if(Protobuf_FOUND)
  set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
  set(readers "${CMAKE_CURRENT_SOURCE_DIR}/supervised/readers")
  file(MAKE_DIRECTORY "${generated}")
  add_custom_command(OUTPUT "${generated}/example.pb.cc" "${generated}/example.pb.h"
                     COMMAND protobuf::protoc "--proto_path=${readers}" "--cpp_out=${generated}" example.proto
                     DEPENDS "${readers}/example.proto" VERBATIM)
  add_custom_target(knurl_generated DEPENDS "${generated}/example.pb.h")
  set_source_files_properties("${generated}/example.pb.cc" PROPERTIES COMPILE_OPTIONS -w)
  knurl_module(knurl_tfrecord "${knurl_lib}/knurl" tfrecord supervised/readers/example.cpp "${generated}/example.pb.cc")
  add_dependencies(knurl_tfrecord knurl_generated)
  target_include_directories(knurl_tfrecord SYSTEM PRIVATE "${generated}")
  target_link_libraries(knurl_tfrecord PRIVATE protobuf::libprotobuf-lite)
  add_dependencies(knurl knurl_tfrecord)
endif()

if(knurl_downloads)
  knurl_module(knurl_download "${knurl_lib}/knurl" download supervised/download/fetch.cpp)
  target_link_libraries(knurl_download PRIVATE knurl_library fmt::fmt CURL::libcurl OpenSSL::Crypto LibArchive::LibArchive)
  add_dependencies(knurl knurl_download)
endif()
