cumix_stage(report
  SOURCES check_figures.cpp cluster_figures.cpp curve_figures.cpp drawing.cpp effect_figures.cpp estimate_figures.cpp
          figures.cpp grid.cpp page.cpp penalties.cpp search_figures.cpp shown_rows.cpp svg.cpp tables.cpp text.cpp
  USES cumix_predict cumix_inference)
