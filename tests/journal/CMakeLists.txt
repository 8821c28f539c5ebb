leapp_test(journal SOURCES allocation_map_test.cpp round_trip_test.cpp DEPENDS journal)
