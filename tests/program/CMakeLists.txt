leapp_test(program SOURCES dependencies_test.cpp editor_test.cpp join_test.cpp observations_test.cpp DEPENDS program)
