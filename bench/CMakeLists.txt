add_executable(pass_bench pass_bench.cpp)
target_link_libraries(pass_bench PRIVATE cumix_settings cumix_model cumix_cuda)

add_executable(epoch_bench epoch_bench.cpp)
target_link_libraries(epoch_bench PRIVATE cumix_settings cumix_solvers cumix_cuda)

add_executable(fit_bench fit_bench.cpp)
target_link_libraries(fit_bench PRIVATE cumix_settings cumix_api cumix_cuda)

add_executable(feature_bench feature_bench.cpp)
target_link_libraries(feature_bench PRIVATE cumix_settings cumix_api cumix_cuda_absent)

add_executable(levels_bench levels_bench.cpp)
target_link_libraries(levels_bench PRIVATE cumix_settings cumix_cuda_absent cumix::fmt)

add_executable(family_bench family_bench.cpp)
target_link_libraries(family_bench PRIVATE cumix_settings cumix_kernels cumix_cuda_absent cumix::fmt)

add_executable(large_bench large_bench.cpp)
target_link_libraries(large_bench PRIVATE cumix_settings cumix_model cumix_cuda_absent)
set_property(TARGET large_bench APPEND PROPERTY BUILD_RPATH ${PROJECT_BINARY_DIR})
