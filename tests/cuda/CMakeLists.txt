# The test devices. Each part takes the place of cuda.so, through the variable KNURL_CUDA_PART.
set(here "${CMAKE_CURRENT_BINARY_DIR}")

function(knurl_shim_module name)
  knurl_module(test_shim_${name} "${here}" ${name} ${ARGN})
  target_include_directories(test_shim_${name} BEFORE PRIVATE shim)
  target_compile_definitions(test_shim_${name} PRIVATE KNURL_CUDA)
  target_compile_options(test_shim_${name} PRIVATE -Wno-unknown-pragmas -fno-strict-aliasing)
  set_target_properties(test_shim_${name} PROPERTIES UNITY_BUILD OFF)
endfunction()

foreach(env cartpole pendulum)
  knurl_shim_module(${env} ../../envs/plugins/${env}.cpp)
endforeach()

# A GPU's own block of threads, under AddressSanitizer.
knurl_shim_module(checked kernels.cpp OPTIMIZE 1)
target_link_libraries(test_shim_checked PRIVATE knurl_library)
if(NOT KNURL_SANITIZE)
  target_compile_options(test_shim_checked PRIVATE -fsanitize=address)
  target_link_options(test_shim_checked PRIVATE -fsanitize=address)
endif()

# One warp, which is quick enough to learn on.
knurl_shim_module(quick kernels.cpp)
target_link_libraries(test_shim_quick PRIVATE knurl_library)
target_compile_definitions(test_shim_quick PRIVATE KNURL_BLOCK_WARPS=1)

if(LibTorch_FOUND)
  knurl_shim_module(torch_device kernels.cpp torch/device.cpp OPTIMIZE 0)
  target_link_libraries(test_shim_torch_device PRIVATE knurl_library LibTorch::LibTorch)
  target_compile_definitions(test_shim_torch_device PRIVATE KNURL_TORCH_DEVICE="strict")
endif()

# The real kernels, which here can only say that there is no driver.
if(KNURL_CUDART AND NOT KNURL_SANITIZE)
  knurl_cuda_module(test_nvcc_kernels "${here}/nvcc" cuda ../../agents/cuda/gpu.cu ${knurl_kernel_flags})
  target_link_libraries(test_nvcc_kernels PRIVATE knurl_library)
  foreach(env IN LISTS knurl_cuda_envs)
    knurl_cuda_module(test_nvcc_${env} "${here}/nvcc" ${env} ../../envs/plugins/${env}.cpp)
  endforeach()
endif()

# Only compiled, as this LibTorch has no CUDA to link to.
if(KNURL_CUDART AND LibTorch_FOUND AND EXISTS "${LibTorch_INCLUDE_DIR}/ATen/cuda/CUDAGraph.h")
  add_library(test_cuda_graph OBJECT ../../nets/torch/cuda_graph.cpp)
  knurl_compile(test_cuda_graph OPTIMIZE 0)
  target_compile_definitions(test_cuda_graph PRIVATE C10_CUDA_NO_CMAKE_CONFIGURE_FILE)
  target_include_directories(test_cuda_graph SYSTEM PRIVATE "${knurl_cuda_bin}/../include")
  target_link_libraries(test_cuda_graph PRIVATE LibTorch::LibTorch)
endif()

knurl_pytest(cuda tests/cuda)
set_tests_properties(cuda PROPERTIES LABELS cuda)
