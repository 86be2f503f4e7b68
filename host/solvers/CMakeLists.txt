cumix_stage(solvers SOURCES anderson.cpp ascent.cpp conjugation.cpp curves.cpp kernel_smoother.cpp local_scoring.cpp
          differences.cpp m_step.cpp trust_region.cpp
          em_metric.cpp finish.cpp health.cpp local_model.cpp proximal.cpp smoothness.cpp refit.cpp solver.cpp step.cpp USES cumix_model)
