cumix_stage(family_cases SOURCES cases.cpp PRIVATE cumix::boost_math)
target_compile_options(cumix_family_cases PRIVATE -O1)

cumix_test(distribution SOURCES distribution_test.cpp functional_test.cpp USES cumix_family_cases cumix::boost_math)
