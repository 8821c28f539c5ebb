leapp_test(report SOURCES escape_test.cpp inspect_test.cpp picture_test.cpp prune_test.cpp validation_test.cpp DEPENDS report)
