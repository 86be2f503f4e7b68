cumix_stage(search SOURCES folds.cpp joint_sketch.cpp k_means.cpp kernel_fit.cpp windows.cpp posteriors.cpp split_merge.cpp
          no_fit.cpp partition.cpp path.cpp screening.cpp strengths.cpp tuning.cpp race.cpp regression.cpp sample.cpp search.cpp sketch.cpp starts.cpp USES cumix_solvers)
