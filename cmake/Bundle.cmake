# CPack runs this on the staged installation, to make the archive stand alone: every library that it needs, but the
# system's own C and C++ runtime, goes in lib/knurl/runtime.
cmake_minimum_required(VERSION 3.25)

set(root "${CPACK_TEMPORARY_DIRECTORY}")
set(CMAKE_OBJDUMP "${CPACK_KNURL_OBJDUMP}")
# Open MPI is a set of programs and files as well, and must match the cluster.
file(REMOVE "${root}/lib/knurl/mpi.so")
file(GLOB_RECURSE modules "${root}/lib/knurl/*.so")
file(REAL_PATH "${root}/lib/libknurl.so" library)

set(programs "${root}/bin/knurl" "${root}/lib/knurl/knurl-worker")

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} LIBRARIES "${library}" MODULES ${modules}
     RESOLVED_DEPENDENCIES_VAR needed
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|pthread|rt|util|knurl)\\.so"
     POST_EXCLUDE_REGEXES "^(/usr)?/lib.*/lib(stdc\\+\\+|gcc_s)\\.so"
     CONFLICTING_DEPENDENCIES_PREFIX several)
foreach(name IN LISTS several_FILENAMES)
  list(GET several_${name} 0 first)
  list(APPEND needed "${first}")
endforeach()

# MKL picks its kernels for the CPU at run time, so no library names them.
foreach(file IN LISTS needed)
  if(file MATCHES "^(.*)/libmkl_core")
    foreach(kind avx def mc vml)
      file(GLOB kernels "${CMAKE_MATCH_1}/libmkl_${kind}*.so.*")
      list(APPEND needed ${kernels})
    endforeach()
  endif()
endforeach()

# The links are kept, as find_package(knurl) reads libstdc++'s version from the name of the file that they end at.
file(COPY ${needed} DESTINATION "${root}/lib/knurl/runtime" FOLLOW_SYMLINK_CHAIN)

# Forget the folders of the machine that built it.
file(REMOVE "${root}/lib/knurl/python/interpreter")
foreach(file ${programs} "${library}" ${modules})
  cmake_path(GET file PARENT_PATH folder)
  file(RELATIVE_PATH top "${folder}" "${root}")
  file(RPATH_SET FILE "${file}" NEW_RPATH "$ORIGIN/${top}lib:$ORIGIN/${top}lib/knurl/runtime")
endforeach()
