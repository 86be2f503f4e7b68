cumix_stage(training SOURCES descent.cpp held_out.cpp manifold_trainer.cpp regimen.cpp start_race.cpp train.cpp USES cumix_search)
