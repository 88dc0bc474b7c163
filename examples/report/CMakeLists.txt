# What both tools use to read their command lines and to draw. Its headers are included as "report/NAME.hpp".

find_package(CLI11 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(PNG REQUIRED)

# mcdrop_embed(files...) turns each text file under examples/ into a header: mri/page.js becomes
# "embedded/mri/page.js.hpp", which defines the string mcdrop::embedded::mri_page_js.
function(mcdrop_embed)
  foreach(path IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH path)
    cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/examples OUTPUT_VARIABLE file)
    string(MAKE_C_IDENTIFIER ${file} identifier)
    file(READ ${path} content)
    configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded.hpp.in
      ${PROJECT_BINARY_DIR}/generated/embedded/${file}.hpp @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endforeach()
endfunction()

mcdrop_embed(page.css)

add_library(mcdrop_report INTERFACE)
target_include_directories(mcdrop_report INTERFACE ${PROJECT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(mcdrop_report INTERFACE mcdrop::compiled CLI11::CLI11 OpenSSL::Crypto PNG::PNG)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_FOUND)
  target_link_libraries(mcdrop_report INTERFACE MPI::MPI_CXX)
  target_compile_definitions(mcdrop_report INTERFACE MCDROP_MPI)
endif()

if(TARGET mcdrop::cuda)
  target_link_libraries(mcdrop_report INTERFACE mcdrop::cuda_compiled)
  target_compile_definitions(mcdrop_report INTERFACE MCDROP_CUDA)
endif()
