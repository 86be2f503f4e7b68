cumix_stage(rows SOURCES ../cpu/interpreter.cpp scan.cpp scan_sums.cpp PRIVATE OpenMP::OpenMP_CXX cumix::Eigen3)
# Lets the compiler vectorise instructions that choose between values. No result changes.
set_source_files_properties(../cpu/interpreter.cpp PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
