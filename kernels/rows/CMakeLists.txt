cumix_stage(rows SOURCES ../cpu/interpreter.cpp PRIVATE OpenMP::OpenMP_CXX)
