cumix_stage(rows
  SOURCES ../parallel.cpp ../cluster/rank_sweeper.cpp ../cluster/ranks.cpp
          host_sums.cpp host_sweeper.cpp interpreter.cpp scan.cpp scratch.cpp
  PRIVATE Threads::Threads cumix::Eigen3)
# Lets the compiler vectorise instructions that choose between values. No result changes.
set_source_files_properties(interpreter.cpp PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
