# A project of its own, built against an installed leapp: cmake -B build -Dleapp_ROOT=PREFIX
cmake_minimum_required(VERSION 3.22)
project(run_model LANGUAGES C)

find_package(leapp 0.1 REQUIRED)
find_package(Threads REQUIRED)

add_executable(run_model run_model.c)
target_link_libraries(run_model PRIVATE leapp::runtime Threads::Threads)
