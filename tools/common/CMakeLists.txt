# What both tools use to read their command lines and to draw. Its headers are included as "common/NAME.hpp".

find_package(CLI11 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(PNG REQUIRED)

# mcdrop_embed(files...) turns each text file under tools/ into a header: mri/page.js becomes
# "embedded/mri/page.js.hpp", which defines the string mcdrop::embedded::mri_page_js.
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

mcdrop_embed(page.css)

add_library(mcdrop_tools_common INTERFACE)
target_include_directories(mcdrop_tools_common INTERFACE ${PROJECT_SOURCE_DIR}/tools ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(mcdrop_tools_common INTERFACE mcdrop_prebuilt CLI11::CLI11 OpenSSL::Crypto PNG::PNG)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_FOUND)
  target_link_libraries(mcdrop_tools_common INTERFACE MPI::MPI_CXX)
  target_compile_definitions(mcdrop_tools_common INTERFACE MCDROP_MPI)
endif()

if(TARGET mcdrop::cuda)
  target_link_libraries(mcdrop_tools_common INTERFACE mcdrop::cuda_compiled)
  target_compile_definitions(mcdrop_tools_common INTERFACE MCDROP_CUDA)
endif()
