# Modules that hold kernels. nvcc is called directly, as CMake's CUDA language cannot use the toolkit from PyPI.
set(KNURL_CUDA_ARCHITECTURES 80 90 CACHE STRING "The GPUs to build for")
set(knurl_cuda_envs acrobot cartpole mountain_car mountain_car_continuous pendulum)
# For the nets, and not the environments. The moments of idle units fall to 0, where IEEE division and roots are slow.
set(knurl_kernel_flags -ftz=true -prec-div=false -prec-sqrt=false)

find_program(KNURL_NVCC nvcc PATH_SUFFIXES cuda/nvidia/cu13/bin)
if(KNURL_NVCC)
  cmake_path(GET KNURL_NVCC PARENT_PATH knurl_cuda_bin)
  find_library(KNURL_CUDART cudart_static HINTS "${knurl_cuda_bin}/../lib" "${knurl_cuda_bin}/../lib64")
endif()
if(KNURL_CUDA AND NOT KNURL_CUDART)
  message(FATAL_ERROR "KNURL_CUDA needs nvcc and its runtime. `make cuda` installs them.")
endif()

# As knurl_module, from one file and any more of nvcc's flags. A warning is an error, and a kernel that spills registers warns.
function(knurl_cuda_module target folder name source)
  cmake_path(ABSOLUTE_PATH source)
  set(object "${CMAKE_CURRENT_BINARY_DIR}/${target}.cu.o")
  set(codes "")
  foreach(architecture IN LISTS KNURL_CUDA_ARCHITECTURES)
    list(APPEND codes "-gencode=arch=compute_${architecture},code=sm_${architecture}")
  endforeach()
  # Newer cards compile this when it loads.
  list(GET KNURL_CUDA_ARCHITECTURES -1 newest)
  list(APPEND codes "-gencode=arch=compute_${newest},code=compute_${newest}")
  add_custom_command(
    OUTPUT "${object}" DEPENDS "${source}" DEPFILE "${object}.d" VERBATIM
    COMMAND "${KNURL_NVCC}" -x cu -c "${source}" -o "${object}" -MD -MF "${object}.d" -ccbin "${CMAKE_CXX_COMPILER}"
            -std=c++20 -O3 -lineinfo -DNDEBUG -DKNURL_CUDA "-I${PROJECT_SOURCE_DIR}" "-I${PROJECT_SOURCE_DIR}/include" ${codes}
            --expt-relaxed-constexpr --Werror=all-warnings -Xptxas=--warn-on-spills -Xcompiler=-fPIC ${ARGN})
  add_library(${target} MODULE "${object}")
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY "$<1:${folder}>"
                                             LINKER_LANGUAGE CXX)
  target_link_libraries(${target} PRIVATE "${KNURL_CUDART}" Threads::Threads ${CMAKE_DL_LIBS} rt)
endfunction()
