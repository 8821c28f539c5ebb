leapp_test(recover SOURCES counters_test.cpp damage_test.cpp nbody_test.cpp state_test.cpp watch_test.cpp DEPENDS container passes recover)
