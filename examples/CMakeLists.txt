add_subdirectory(report)

# The short programs are built by the target `examples`. The tests compile and run them too.
add_custom_target(examples)
function(mcdrop_example name)
  mcdrop_program(${name} SOURCES ${name}.cpp LIBRARIES mcdrop::compiled ${ARGN})
  set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
  add_dependencies(examples ${name})
endfunction()

mcdrop_example(regression)
mcdrop_example(segmentation)
mcdrop_example(custom_op)
if(TARGET mcdrop::mrs)  # First, since it takes longest to compile.
  add_subdirectory(mrs)
  mcdrop_example(quantify_spectrum mcdrop::mrs)
endif()
if(TARGET mcdrop::mri)
  add_subdirectory(mri)
  mcdrop_example(map_scan mcdrop::mri)
endif()
