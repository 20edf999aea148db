# What environments need beside the library, in lib/knurl/: the bundled plugins, the two workers, and the templates.
set(knurl_parts "${knurl_lib}/knurl")

foreach(env IN LISTS knurl_bundled_envs)
  knurl_module(knurl_${env} "${knurl_parts}/envs" ${env} envs/plugins/${env}.cpp)
  set_target_properties(knurl_${env} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  add_dependencies(knurl knurl_${env})
endforeach()

add_executable(knurl_worker envs/remote/worker_main.cpp)
knurl_compile(knurl_worker OPTIMIZE 1)
set_target_properties(knurl_worker PROPERTIES OUTPUT_NAME knurl-worker RUNTIME_OUTPUT_DIRECTORY "$<1:${knurl_parts}>")
target_link_libraries(knurl_worker PRIVATE knurl_library knurl_transport ${knurl_runtime})
add_dependencies(knurl knurl_worker)

function(knurl_copy_folder from to)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/${from}" "${from}/*")
  list(FILTER files EXCLUDE REGEX "__pycache__")
  foreach(file IN LISTS files)
    configure_file("${from}/${file}" "${to}/${file}" COPYONLY)
  endforeach()
endfunction()

knurl_copy_folder(envs/remote/python "${knurl_parts}/python")
file(CONFIGURE OUTPUT "${knurl_parts}/python/interpreter" CONTENT "${Python_EXECUTABLE}\n")

# A new plugin carries the headers, so that it builds with no Knurl in sight.
knurl_copy_folder(envs/templates "${knurl_parts}/templates")
configure_file(include/knurl/envs/plugin.h "${knurl_parts}/templates/c/include/knurl/envs/plugin.h" COPYONLY)
foreach(header canvas.hpp plugin.h plugin.hpp)
  configure_file(include/knurl/envs/${header} "${knurl_parts}/templates/cpp/include/knurl/envs/${header}" COPYONLY)
endforeach()
