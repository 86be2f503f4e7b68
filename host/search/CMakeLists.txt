cumix_stage(search SOURCES no_fit.cpp partition.cpp race.cpp sample.cpp search.cpp sketch.cpp starts.cpp USES cumix_solvers)
