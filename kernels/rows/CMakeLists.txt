cumix_stage(rows SOURCES ../cpu/interpreter.cpp scan.cpp scan_sums.cpp PRIVATE OpenMP::OpenMP_CXX cumix::Eigen3)
