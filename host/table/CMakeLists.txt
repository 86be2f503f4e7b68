cumix_stage(table
  SOURCES byte_stream.cpp csv_block.cpp csv_file.cpp csv_header.cpp csv_input.cpp join.cpp module.cpp npy.cpp objection.cpp read.cpp
          suggest.cpp table.cpp text.cpp typed_file.cpp
  USES cumix_rows
  PRIVATE cumix::FastFloat ZLIB::ZLIB ${CMAKE_DL_LIBS})
