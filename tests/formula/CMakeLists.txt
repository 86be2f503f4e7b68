cumix_test(formula SOURCES data_test.cpp language_test.cpp scan_test.cpp USES cumix_formula)
