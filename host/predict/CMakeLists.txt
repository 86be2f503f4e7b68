cumix_stage(predict SOURCES columns.cpp csv_writer.cpp divergence.cpp needs.cpp new_rows.cpp predict.cpp simulate.cpp undefined.cpp USES cumix_model)
