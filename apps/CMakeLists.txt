add_subdirectory(leapp)
