cumix_stage(model
  SOURCES atomic_file.cpp block_metric.cpp block_pattern.cpp checkpoint.cpp covariate_density.cpp degeneracy.cpp
          device.cpp ellipse.cpp extremes.cpp fixed.cpp groups.cpp host_draws.cpp information.cpp joint_forms.cpp
          json_parser.cpp labels.cpp laws.cpp likelihood.cpp linalg.cpp lowering.cpp lowering_networks.cpp manifold.cpp
          model_file.cpp parameters.cpp passes.cpp penaliser.cpp penalties.cpp prior.cpp problem.cpp
          recalled_engine.cpp recipe.cpp recipe_checks.cpp row_parameters.cpp specification.cpp stand_ins.cpp structure.cpp units.cpp
          vector_response.cpp von_mises.cpp watch.cpp weights.cpp
  USES cumix_formula cumix_kernels cumix::fmt
  PRIVATE cumix::Eigen3 cumix::nlohmann_json)
