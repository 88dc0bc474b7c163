find_package(doctest REQUIRED)

# As a static library, it leaves room for a test program with a main of its own.
add_library(mcdrop_test_main STATIC main.cpp)
target_link_libraries(mcdrop_test_main PUBLIC doctest::doctest)
target_include_directories(mcdrop_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(mcdrop_test_main PUBLIC MCDROP_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")
# Compiling takes longer than running. The CPU kernels and the tools are still built as users get them.
target_compile_options(mcdrop_test_main PUBLIC -O1)

add_custom_target(tests)

# mcdrop_test(NAME UNITS units... LIBRARIES targets...) makes one test program. Each unit lists folders between commas,
# whose sources are compiled as one file, so that they share the library's templates.
function(mcdrop_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "UNITS;LIBRARIES")
  mcdrop_program(test-${name} LIBRARIES mcdrop_test_main mcdrop::compiled ${arg_LIBRARIES})
  foreach(folders IN LISTS arg_UNITS)
    string(REGEX REPLACE "([^,]+),?" "\\1/*.cpp;" patterns ${folders})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
    list(FILTER sources EXCLUDE REGEX /emulator/)
    target_sources(test-${name} PRIVATE ${sources})
    string(MAKE_C_IDENTIFIER ${folders} unit)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${unit})
  endforeach()
  set_target_properties(test-${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  add_test(NAME ${name} COMMAND test-${name} --test-suite-exclude=surveys)
  add_dependencies(tests test-${name})
endfunction()

mcdrop_test(library UNITS backend,graph,nn,train mc,import,manual,core,io,stats)
# A processor with VNNI takes the 8-bit kernel of older ones only if it is held to AVX2.
add_test(NAME avx2 COMMAND test-library --source-file=*row_kernels.cpp)
set_tests_properties(avx2 PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX2)
add_test(NAME manual COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manual/quoted.sh)

# nifti_clib is the oracle for our own NIfTI code.
mcdrop_find(nifti HEADER nifti2_io.h SUFFIXES nifti LIBRARIES nifti2 znz z)

if(TARGET mcdrop-mri)
  mcdrop_test(mri UNITS mri,tools/mri,tools/common LIBRARIES mcdrop::mri_compiled mcdrop::dependency::nifti mcdrop_tools_common)
  target_compile_definitions(test-mri PRIVATE MCDROP_MRI="$<TARGET_FILE:mcdrop-mri>")
endif()

if(TARGET mcdrop-mrs)
  mcdrop_test(mrs UNITS mrs,tools/mrs LIBRARIES mcdrop::mrs_compiled mcdrop::dependency::nifti)
  target_compile_definitions(test-mrs PRIVATE MCDROP_MRS="$<TARGET_FILE:mcdrop-mrs>")
  add_test(NAME surveys COMMAND test-mrs --test-suite=surveys)
  set_tests_properties(mrs PROPERTIES COST 100)  # The longest start first.
endif()

if(TARGET mcdrop-mri AND TARGET mcdrop-mrs)
  foreach(script IN ITEMS package cluster)
    add_test(NAME ${script} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh ${PROJECT_BINARY_DIR})
  endforeach()
  set_tests_properties(package PROPERTIES COST 100)
endif()

if(MCDROP_CUDA)
  add_subdirectory(cuda)
endif()
