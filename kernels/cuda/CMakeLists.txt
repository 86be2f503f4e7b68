add_library(cumix_cuda_absent OBJECT absent.cpp)
target_link_libraries(cumix_cuda_absent PUBLIC cumix_kernels)

if(NOT CUMIX_HAS_CUDA)
  add_library(cumix_cuda ALIAS cumix_cuda_absent)
  return()
endif()

add_library(cumix_cuda OBJECT
  blas.cpp context.cpp engine.cpp fill.cpp fused_pass.cpp fused_steps.cpp general_pass.cpp graph.cpp level_order.cpp
  conveyor.cpp nccl.cpp streamed_engine.cpp pieces.cpp profile.cpp schedule.cpp schedule_network.cpp sweeper.cpp trainer.cpp
  algorithms.cu cross_kernel.cu distribution_kernel.cu families.cu form_kernels.cu fused_builtin.cu fused_normal.cu group_kernels.cu
  inventory.cu level_kernels.cu network_kernels.cu row_kernels.cu step_kernels.cu sweep_kernels.cu training_kernels.cu)
target_link_libraries(cumix_cuda PUBLIC cumix_kernels PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
target_compile_definitions(cumix_cuda PRIVATE CUMIX_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
cumix_cuda_options(cumix_cuda)
