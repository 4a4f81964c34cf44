cmake_minimum_required(VERSION 3.16)
project(user C CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(Ballast 0.1 REQUIRED)
find_package(Ballast REQUIRED COMPONENTS ballast_static) # a second time, as a subfolder might

add_executable(core core.c)
target_link_libraries(core PRIVATE Ballast::core)
add_executable(core_static core.c)
target_link_libraries(core_static PRIVATE Ballast::core_static)

add_executable(full full.cpp)
target_link_libraries(full PRIVATE Ballast::ballast)
add_executable(full_static full.c)
# The whole archive goes in, so that the target must bring what any part of it needs.
target_link_libraries(full_static PRIVATE
  -Wl,--whole-archive $<TARGET_FILE:Ballast::ballast_static> -Wl,--no-whole-archive
  Ballast::ballast_static)

add_executable(indirect indirect.c)
target_link_libraries(indirect PRIVATE Ballast::ballast)
