cumix_stage(solvers SOURCES ascent.cpp em_metric.cpp finish.cpp health.cpp USES cumix_model)
