leapp_test(recover SOURCES nbody_test.cpp DEPENDS container passes recover)
