find_package(doctest REQUIRED)

# As a static library, it leaves room for a test program with a main of its own.
add_library(mcdrop_test_main STATIC main.cpp)
target_link_libraries(mcdrop_test_main PUBLIC doctest::doctest)
target_include_directories(mcdrop_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(mcdrop_test_main PUBLIC MCDROP_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")
# Compiling takes longer than running. The CPU kernels and the tools are still built as users get them.
target_compile_options(mcdrop_test_main PUBLIC -O1)

add_custom_target(tests)

# mcdrop_test(NAME FOLDERS folders... LIBRARIES targets...) makes one test program of the folders' sources.
# Each folder is one unit, so that its tests share the library's templates.
function(mcdrop_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;LIBRARIES")
  mcdrop_program(test-${name} LIBRARIES mcdrop_test_main mcdrop_prebuilt ${arg_LIBRARIES})
  foreach(folder IN LISTS arg_FOLDERS)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(FILTER sources EXCLUDE REGEX /emulator/)
    target_sources(test-${name} PRIVATE ${sources})
    string(MAKE_C_IDENTIFIER ${folder} unit)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${unit})
  endforeach()
  if(NOT MCDROP_ONE_UNIT)
    set_target_properties(test-${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  endif()
  add_test(NAME ${name} COMMAND test-${name})
  add_dependencies(tests test-${name})
endfunction()

mcdrop_test(library FOLDERS core io backend graph nn stats train mc import manual LIBRARIES mcdrop_prebuilt_import)
add_test(NAME manual COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manual/quoted.sh)

if(TARGET mcdrop-mri)
  mcdrop_test(mri FOLDERS mri tools/mri tools/common LIBRARIES mcdrop_prebuilt_mri mcdrop_tools_common)
  target_compile_definitions(test-mri PRIVATE MCDROP_MRI="$<TARGET_FILE:mcdrop-mri>")
endif()

if(TARGET mcdrop-mrs)
  mcdrop_test(mrs FOLDERS mrs tools/mrs LIBRARIES mcdrop_prebuilt_mrs)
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
