cumix_stage(report SOURCES grid.cpp penalties.cpp tables.cpp text.cpp USES cumix_model)
