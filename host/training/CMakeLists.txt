cumix_stage(training SOURCES coach.cpp descent.cpp held_out.cpp manifold_trainer.cpp network_defaults.cpp networks.cpp outcome.cpp regimen.cpp request.cpp
          start_race.cpp train.cpp USES cumix_search)
