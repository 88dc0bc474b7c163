# A project of its own that uses mcdrop: the installed package, or with -DMCDROP_GIT=URL a fetched copy.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)  # Header-only code is as fast as its user compiles it.
endif()

if(MCDROP_GIT)
  include(FetchContent)
  FetchContent_Declare(mcdrop GIT_REPOSITORY ${MCDROP_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(mcdrop)
else()
  find_package(mcdrop CONFIG REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE mcdrop::mcdrop)
