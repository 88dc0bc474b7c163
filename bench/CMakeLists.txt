find_package(benchmark REQUIRED)

mcdrop_program(mcdrop-bench SOURCES networks.cpp LIBRARIES mcdrop::compiled benchmark::benchmark)
mcdrop_program(mcdrop-bench-saved SOURCES saved.cpp LIBRARIES mcdrop::compiled)
mcdrop_cold(mcdrop-bench-saved)

if(TARGET mcdrop::mri)
  mcdrop_program(mcdrop-bench-streaming SOURCES streaming.cpp LIBRARIES mcdrop::mri_compiled)
  set_target_properties(mcdrop-bench-streaming PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

# bench/gpu.sh builds this without CMake. The target shows it to clang-tidy.
if(MCDROP_CUDA)
  mcdrop_program(mcdrop-bench-gpu SOURCES gpu.cpp LIBRARIES mcdrop::cuda_compiled)
  target_include_directories(mcdrop-bench-gpu PRIVATE ../tests)
  set_target_properties(mcdrop-bench-gpu PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
