# Libraries from conda-forge need its libstdc++, which is often newer than the system compiler's. A process holds only
# one, so whatever links to Knurl must take the newer.
#
# Sets `result` to the first libstdc++ in the given folders if it is newer than the compiler's own, or else to nothing.
function(knurl_newer_runtime result)
  set(${result} "" PARENT_SCOPE)
  if(NOT CMAKE_CXX_COMPILER_LOADED)
    return()
  endif()
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libstdc++.so
                  OUTPUT_VARIABLE own OUTPUT_STRIP_TRAILING_WHITESPACE)
  foreach(folder IN LISTS ARGN)
    if(EXISTS "${folder}/libstdc++.so.6")
      set(theirs "${folder}/libstdc++.so.6")
      foreach(side own theirs)
        file(REAL_PATH "${${side}}" real)
        string(REGEX MATCH "[0-9][0-9.]*$" ${side}_version "${real}")
      endforeach()
      if(theirs_version VERSION_GREATER own_version)
        set(${result} "${theirs}" PARENT_SCOPE)
      endif()
      return()
    endif()
  endforeach()
endfunction()
