cumix_stage(model
  SOURCES atomic_file.cpp checkpoint.cpp recalled_engine.cpp block_metric.cpp block_pattern.cpp penaliser.cpp penalties.cpp device.cpp information.cpp json_parser.cpp linalg.cpp model_file.cpp likelihood.cpp parameters.cpp
          covariate_density.cpp degeneracy.cpp ellipse.cpp host_draws.cpp joint_forms.cpp laws.cpp lowering.cpp lowering_networks.cpp manifold.cpp passes.cpp prior.cpp
          row_parameters.cpp vector_response.cpp von_mises.cpp fixed.cpp groups.cpp labels.cpp problem.cpp recipe.cpp specification.cpp stand_ins.cpp structure.cpp units.cpp watch.cpp weights.cpp
  USES cumix_formula cumix_kernels cumix::fmt
  PRIVATE cumix::Eigen3 cumix::nlohmann_json)
