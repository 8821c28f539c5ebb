leapp_test(base SOURCES child_test.cpp file_test.cpp id_set_test.cpp text_test.cpp DEPENDS base)
