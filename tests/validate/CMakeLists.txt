leapp_test(validate SOURCES experiment_test.cpp locate_test.cpp proof_test.cpp replay_test.cpp validate_test.cpp DEPENDS validate
           PRIVATE stand_in_cuda)
