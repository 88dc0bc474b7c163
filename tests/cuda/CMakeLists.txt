# One program, run twice: as it is, on a GPU if there is one, and with the emulator in a GPU's place.

mcdrop_test(cuda UNITS .,../backend LIBRARIES mcdrop::cuda_compiled)
target_compile_definitions(test-cuda PRIVATE MCDROP_TEST_CUDA)
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB sources CONFIGURE_DEPENDS emulator/*.cpp)
add_library(mcdrop-emulator MODULE ${sources})
target_link_libraries(mcdrop-emulator PRIVATE mcdrop::cuda)
target_link_options(mcdrop-emulator PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/emulator/versions.map)
target_include_directories(mcdrop-emulator PRIVATE ..)
target_compile_options(mcdrop-emulator PRIVATE -O2 -Wall -Wextra $<$<BOOL:${MCDROP_WERROR}>:-Werror>)
set_target_properties(mcdrop-emulator PROPERTIES UNITY_BUILD ON EXPORT_COMPILE_COMMANDS ON CXX_EXTENSIONS OFF)

add_test(NAME cuda-emulated
  COMMAND ${CMAKE_COMMAND} -E env LD_PRELOAD=$<TARGET_FILE:mcdrop-emulator> MCDROP_REQUIRE_GPU=1
    OMPI_COMM_WORLD_LOCAL_RANK=3 $<TARGET_FILE:test-cuda>)

if(TARGET mcdrop-mri AND TARGET mcdrop-mrs)
  add_test(NAME cuda-tools
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tools.sh ${PROJECT_BINARY_DIR} $<TARGET_FILE:mcdrop-emulator>)
endif()
