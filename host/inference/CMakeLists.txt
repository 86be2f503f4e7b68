cumix_stage(inference SOURCES conclude.cpp USES cumix_search)
