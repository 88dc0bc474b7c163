add_subdirectory(common)
foreach(tool IN ITEMS mrs mri)  # The one that takes longest to compile comes first.
  if(TARGET mcdrop::${tool})
    add_subdirectory(${tool})
  endif()
endforeach()
