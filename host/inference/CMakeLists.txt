cumix_stage(inference
  SOURCES bootstrap.cpp coefficients.cpp component_test.cpp conclude.cpp cross_validation.cpp distributions.cpp
          ensemble.cpp errors.cpp hypothesis.cpp indexed_errors.cpp orthogonal.cpp penalty_report.cpp warnings.cpp
  USES cumix_search
  PRIVATE cumix::boost_math)
