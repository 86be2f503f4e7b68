cumix_stage(report SOURCES grid.cpp text.cpp USES cumix_model)
