cumix_stage(formula
  SOURCES aliasing.cpp bind.cpp coding.cpp compile.cpp deparse.cpp design.cpp design_check.cpp evaluator.cpp expand.cpp frame.cpp
          functions.cpp kernel_terms.cpp learnt.cpp levels.cpp lexer.cpp networks.cpp parser.cpp prune.cpp smooths.cpp special.cpp table_view.cpp
  USES cumix_table)
