cumix_stage(solvers SOURCES ascent.cpp conjugation.cpp differences.cpp m_step.cpp trust_region.cpp
          em_metric.cpp finish.cpp health.cpp local_model.cpp proximal.cpp smoothness.cpp refit.cpp solver.cpp step.cpp USES cumix_model)
