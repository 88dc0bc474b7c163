add_subdirectory(report)
if(TARGET mcdrop::mri)
  add_subdirectory(mri)
endif()
