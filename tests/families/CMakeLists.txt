cumix_test(distribution SOURCES distribution_test.cpp functional_test.cpp known_tails.cpp USES cumix::boost_math)
