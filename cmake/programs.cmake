# How mcdrop's own programs are compiled. Nothing here reaches a project that uses the library.

option(MCDROP_WERROR "Treat warnings in mcdrop's programs as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# mcdrop_program(NAME SOURCES files... LIBRARIES targets...) builds bin/NAME.
# Its sources compile as one unit, so that the library's templates are compiled once.
function(mcdrop_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  target_compile_options(${name} PRIVATE -Wall -Wextra $<$<BOOL:${MCDROP_WERROR}>:-Werror>)
  target_compile_definitions(${name} PRIVATE MCDROP_VERSION="${PROJECT_VERSION}")
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
    CXX_EXTENSIONS OFF
    EXPORT_COMPILE_COMMANDS ON
    INSTALL_RPATH_USE_LINK_PATH ON
    UNITY_BUILD ON
    UNITY_BUILD_BATCH_SIZE 0)
endfunction()
