leapp_test(recover SOURCES damage_test.cpp nbody_test.cpp DEPENDS container passes recover)
