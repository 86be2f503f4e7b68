cumix_stage(search SOURCES no_fit.cpp partition.cpp path.cpp screening.cpp strengths.cpp tuning.cpp race.cpp regression.cpp sample.cpp search.cpp sketch.cpp starts.cpp USES cumix_solvers)
