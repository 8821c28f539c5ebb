leapp_library(base
  SOURCES blob.cpp child.cpp digest.cpp error.cpp file.cpp file_set.cpp folder_locks.cpp folder_remover.cpp
          lfs_pointer.cpp links.cpp log.cpp progress.cpp shared_file.cpp text.cpp toolkit.cpp
  PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
