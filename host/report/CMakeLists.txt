cumix_stage(report SOURCES grid.cpp penalties.cpp text.cpp USES cumix_model)
