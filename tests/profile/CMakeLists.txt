leapp_test(profile SOURCES profile_test.cpp DEPENDS profile PRIVATE stand_in_cuda)
