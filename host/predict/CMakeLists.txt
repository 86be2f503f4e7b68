cumix_stage(predict SOURCES columns.cpp predict.cpp USES cumix_model)
