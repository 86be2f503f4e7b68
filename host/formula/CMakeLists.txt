cumix_stage(formula
  SOURCES aliasing.cpp bind.cpp coding.cpp compile.cpp deparse.cpp design_check.cpp evaluator.cpp expand.cpp frame.cpp
          functions.cpp learnt.cpp lexer.cpp parser.cpp table_view.cpp
  USES cumix_table cumix_rows
  PRIVATE OpenMP::OpenMP_CXX)
