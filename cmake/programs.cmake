# How mcdrop's own programs are compiled. Nothing here reaches a project that uses the library.

option(MCDROP_WERROR "Treat warnings in mcdrop's programs as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# What every target of ours has in common.
function(mcdrop_own target)
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${MCDROP_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
    target_compile_options(${target} PRIVATE -Wno-restrict)  # It fires inside std::string itself: GCC's bug 105651.
  endif()
  target_compile_definitions(${target} PRIVATE MCDROP_VERSION="${PROJECT_VERSION}")
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    CXX_EXTENSIONS OFF
    POSITION_INDEPENDENT_CODE ON
    EXPORT_COMPILE_COMMANDS ON
    INSTALL_RPATH_USE_LINK_PATH ON
    OPTIMIZE_DEPENDENCIES ON)
endfunction()

# For code that only parses, calls and draws: it is compiled as one unit, and with little optimisation.
function(mcdrop_cold target)
  target_compile_options(${target} PRIVATE -O1)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# mcdrop_program(NAME SOURCES files... LIBRARIES targets...) builds bin/NAME.
function(mcdrop_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  mcdrop_own(${name})
endfunction()

foreach(library IN ITEMS mcdrop_compiled mcdrop_cuda_compiled mcdrop_mri_compiled mcdrop_mrs_compiled)
  if(PROJECT_IS_TOP_LEVEL AND TARGET ${library})
    mcdrop_own(${library})
  endif()
endforeach()
