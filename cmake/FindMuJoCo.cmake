# Finds MuJoCo's headers, first in Python's `mujoco` package. Its plugin loads the library itself, on first use.
# Nothing is cached, so that a package that was installed or upgraded since the last build is found.
set(MuJoCo_PACKAGE "")
if(Python_EXECUTABLE)
  execute_process(COMMAND "${Python_EXECUTABLE}" -c
                          "import importlib.util as u; print(u.find_spec('mujoco').submodule_search_locations[0])"
                  OUTPUT_VARIABLE MuJoCo_PACKAGE OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(EXISTS "${MuJoCo_PACKAGE}/include/mujoco/mujoco.h")
  set(MuJoCo_INCLUDE_DIR "${MuJoCo_PACKAGE}/include")
else()
  find_path(MuJoCo_INCLUDE_DIR mujoco/mujoco.h NO_CACHE)
endif()

if(MuJoCo_INCLUDE_DIR)
  # 4002000 is 4.2.0. Older releases wrote 337 for 3.3.7, which comes out as 0.0.
  file(STRINGS "${MuJoCo_INCLUDE_DIR}/mujoco/mujoco.h" MuJoCo_NUMBER REGEX "^#define mjVERSION_HEADER ")
  string(REGEX MATCH "[0-9]+" MuJoCo_NUMBER "${MuJoCo_NUMBER}")
  math(EXPR MuJoCo_MAJOR "${MuJoCo_NUMBER} / 1000000")
  math(EXPR MuJoCo_MINOR "${MuJoCo_NUMBER} / 1000 % 1000")
  set(MuJoCo_VERSION ${MuJoCo_MAJOR}.${MuJoCo_MINOR})
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(MuJoCo REQUIRED_VARS MuJoCo_INCLUDE_DIR VERSION_VAR MuJoCo_VERSION)
