cmake_minimum_required(VERSION 3.16)
project(user CXX)

find_package(PkgConfig REQUIRED)
pkg_check_modules(Ballast REQUIRED IMPORTED_TARGET ballast)

add_executable(full full.cpp)
target_link_libraries(full PRIVATE PkgConfig::Ballast)
