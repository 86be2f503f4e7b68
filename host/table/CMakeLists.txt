cumix_stage(table
  SOURCES csv.cpp csv_block.cpp csv_header.cpp csv_input.cpp objection.cpp suggest.cpp table.cpp text.cpp
  USES cumix_rows
  PRIVATE cumix::FastFloat)
