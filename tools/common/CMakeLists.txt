# What both tools use to read their command lines and to draw. Its headers are included as "common/NAME.hpp".

find_package(CLI11 REQUIRED)
find_package(PNG REQUIRED)

# mcdrop_embed(files...) turns each text file under tools/ into a header: mrs/page.css becomes
# "embedded/mrs/page.css.hpp", which defines the string mcdrop::embedded::mrs_page_css.
function(mcdrop_embed)
  foreach(path IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH path)
    cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/tools OUTPUT_VARIABLE file)
    string(MAKE_C_IDENTIFIER ${file} identifier)
    file(READ ${path} content)
    configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded.hpp.in
      ${PROJECT_BINARY_DIR}/generated/embedded/${file}.hpp @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endforeach()
endfunction()

mcdrop_embed(pages/loss_curves.html pages/page.css pages/page.html)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(mcdrop_tools_common STATIC ${sources})
mcdrop_own(mcdrop_tools_common)
mcdrop_cold(mcdrop_tools_common)
target_include_directories(mcdrop_tools_common PUBLIC ${PROJECT_SOURCE_DIR}/tools ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(mcdrop_tools_common PUBLIC mcdrop::compiled mcdrop::dependency::gdcm PNG::PNG PRIVATE CLI11::CLI11)
# Optimising CLI11 takes far longer than a command line ever takes to parse.
set_source_files_properties(tool.cpp PROPERTIES COMPILE_OPTIONS -O0)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_FOUND)
  target_link_libraries(mcdrop_tools_common PRIVATE MPI::MPI_CXX)
  target_compile_definitions(mcdrop_tools_common PRIVATE MCDROP_MPI)
endif()

if(MCDROP_CUDA)
  target_link_libraries(mcdrop_tools_common PUBLIC mcdrop::cuda_compiled)
  target_compile_definitions(mcdrop_tools_common PUBLIC MCDROP_CUDA)
endif()
