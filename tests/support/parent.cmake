# Added to examples/consumer by tests/package.sh. It checks that mcdrop is a quiet subproject, and links a second unit.

set(flags_before "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_STANDARD} ${CMAKE_BUILD_TYPE}")

function(check_subproject)
  get_directory_property(options COMPILE_OPTIONS)
  if(options OR NOT flags_before STREQUAL "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_STANDARD} ${CMAKE_BUILD_TYPE}")
    message(FATAL_ERROR "mcdrop changed its parent's flags")
  endif()
  if(TARGET mcdrop-mri OR TARGET test-library OR TARGET examples)
    message(FATAL_ERROR "mcdrop builds its programs as a subproject")
  endif()
  file(WRITE ${CMAKE_BINARY_DIR}/second.cpp "#include <mcdrop/mcdrop.hpp>\n")
  target_sources(consumer PRIVATE ${CMAKE_BINARY_DIR}/second.cpp)
endfunction()

cmake_language(DEFER CALL check_subproject)
