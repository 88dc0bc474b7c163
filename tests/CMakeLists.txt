find_package(doctest REQUIRED)

add_library(mcdrop_test_main OBJECT main.cpp)
target_link_libraries(mcdrop_test_main PUBLIC doctest::doctest)
target_include_directories(mcdrop_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(mcdrop_test_main PUBLIC MCDROP_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")
# Compiling takes longer than running. The CPU kernels and the tools are still built as users get them.
target_compile_options(mcdrop_test_main PUBLIC -O1)

add_custom_target(tests)

# mcdrop_test(NAME FOLDERS folders... LIBRARIES targets...) makes one test program of the folders' sources.
function(mcdrop_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;LIBRARIES")
  list(TRANSFORM arg_FOLDERS APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${arg_FOLDERS})
  mcdrop_program(test-${name} SOURCES ${sources} LIBRARIES mcdrop_test_main mcdrop::compiled ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND test-${name})
  add_dependencies(tests test-${name})
endfunction()

mcdrop_test(library FOLDERS core io backend graph nn stats train mc manual)
add_test(NAME manual COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manual/quoted.sh)

if(TARGET mcdrop-mri)
  mcdrop_test(mri FOLDERS mri report LIBRARIES mcdrop::mri mcdrop_report)
  target_compile_definitions(test-mri PRIVATE MCDROP_MRI="$<TARGET_FILE:mcdrop-mri>")
endif()

if(TARGET mcdrop-mrs)
  mcdrop_test(mrs FOLDERS mrs mrs/formats mrs/tool LIBRARIES mcdrop::mrs)
  target_compile_definitions(test-mrs PRIVATE MCDROP_MRS="$<TARGET_FILE:mcdrop-mrs>")
  set_tests_properties(mrs PROPERTIES COST 100)  # The longest starts first.
endif()

if(TARGET mcdrop-mri AND TARGET mcdrop-mrs)
  foreach(script IN ITEMS package cluster)
    add_test(NAME ${script} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh ${PROJECT_BINARY_DIR})
  endforeach()
endif()

if(TARGET mcdrop::cuda)
  add_subdirectory(cuda)
endif()
