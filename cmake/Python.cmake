# The Python package: in python/ of the build folder for the tests, and installed by scikit-build-core for a wheel.
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module Development.SABIModule)
if(Python_FOUND AND NOT KNURL_SANITIZE) # Python itself would have to start with the sanitizer.
  execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind 3.1 CONFIG QUIET)
endif()
# nanobind is no part of a first build, so KNURL_ALL_PARTS asks for it only when the tests run.
if(NOT nanobind_FOUND AND SKBUILD)
  message(FATAL_ERROR "Knurl: the Python package needs Python's headers; on Debian, install python3-dev")
elseif(NOT nanobind_FOUND)
  message(STATUS "Knurl: the Python package is off; `make test` installs nanobind")
  return()
endif()

# With nanobind's own code in a package of its own, one module serves every Python from 3.11 on.
knurl_sources(knurl_python_sources FOLDERS python/native)
nanobind_add_module(knurl_python BACKEND_MODULE nanobind_backend BACKEND_PYPI nanobind_backend STABLE_ABI_VERSION 3.11
                    NB_SUPPRESS_WARNINGS NOMINSIZE ${knurl_python_sources})
knurl_compile(knurl_python OPTIMIZE 1)
set_target_properties(knurl_python PROPERTIES OUTPUT_NAME _core
                      LIBRARY_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/python/knurl>")
target_compile_definitions(knurl_python PRIVATE KNURL_VERSION="${PROJECT_VERSION}")
target_link_libraries(knurl_python PRIVATE knurl fmt::fmt nlohmann_json::nlohmann_json)
knurl_copy_folder(python/knurl "${PROJECT_BINARY_DIR}/python/knurl")
knurl_copy_folder(envs/remote/python/knurl_gym "${PROJECT_BINARY_DIR}/python/knurl_gym")

if(SKBUILD AND LibTorch_FOUND)
  target_compile_definitions(knurl_nets PRIVATE KNURL_PYTORCH_VERSION="${LibTorch_VERSION}")
endif()
