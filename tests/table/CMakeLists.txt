cumix_test(table SOURCES table_test.cpp USES cumix_table)
