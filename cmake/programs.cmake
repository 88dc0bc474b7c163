# How mcdrop's own programs are compiled. Nothing here reaches a project that uses the library.

option(MCDROP_WERROR "Treat warnings in mcdrop's programs as errors" OFF)
option(MCDROP_ONE_UNIT "Compile each program as one unit, header-only: quickest for clang-tidy" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# What every target of ours has in common.
function(mcdrop_own target)
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${MCDROP_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
    target_compile_options(${target} PRIVATE -Wno-restrict)  # It fires inside std::string itself: GCC's bug 105651.
  endif()
  target_compile_definitions(${target} PRIVATE MCDROP_VERSION="${PROJECT_VERSION}")
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    CXX_EXTENSIONS OFF
    POSITION_INDEPENDENT_CODE ON
    EXPORT_COMPILE_COMMANDS ON
    INSTALL_RPATH_USE_LINK_PATH ON
    UNITY_BUILD ${MCDROP_ONE_UNIT}
    UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# mcdrop_program(NAME SOURCES files... LIBRARIES targets...) builds bin/NAME.
function(mcdrop_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  mcdrop_own(${name})
endfunction()

# mcdrop_prebuilt(FOLDER targets...) makes mcdrop_prebuilt_FOLDER, a static library of the NAME_impl.hpp headers under
# include/mcdrop/FOLDER, with a unit for each subfolder. core/prebuilt.hpp explains those headers.
function(mcdrop_prebuilt folder)
  set(target mcdrop_prebuilt_${folder})
  set(root ${PROJECT_SOURCE_DIR}/include)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${root} ${root}/mcdrop/${folder}/*_impl.hpp)
  if(MCDROP_ONE_UNIT OR NOT headers)
    add_library(${target} INTERFACE)
    target_link_libraries(${target} INTERFACE ${ARGN})
    return()
  endif()

  set(units "")
  foreach(header IN LISTS headers)
    cmake_path(GET header PARENT_PATH subfolder)
    string(MAKE_C_IDENTIFIER ${subfolder} unit)
    string(APPEND includes_of_${unit} "#include \"${header}\"\n")
    list(APPEND units ${unit})
  endforeach()
  list(REMOVE_DUPLICATES units)
  add_library(${target} STATIC EXCLUDE_FROM_ALL)
  foreach(unit IN LISTS units)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${unit}.cpp CONTENT "${includes_of_${unit}}")
    target_sources(${target} PRIVATE ${PROJECT_BINARY_DIR}/generated/${unit}.cpp)
  endforeach()
  target_compile_definitions(${target} PUBLIC MCDROP_PREBUILT)
  target_link_libraries(${target} PUBLIC ${ARGN})
  mcdrop_own(${target})
endfunction()

foreach(library IN ITEMS mcdrop_compiled mcdrop_cuda_compiled)
  if(PROJECT_IS_TOP_LEVEL AND TARGET ${library})
    mcdrop_own(${library})
  endif()
endforeach()

if(TARGET mcdrop::mcdrop)
  mcdrop_prebuilt(stats mcdrop::core)
  mcdrop_prebuilt(io mcdrop::core)
  mcdrop_prebuilt(train mcdrop_prebuilt_io)
  mcdrop_prebuilt(import mcdrop_prebuilt_io)
  add_library(mcdrop_prebuilt INTERFACE)
  target_link_libraries(mcdrop_prebuilt INTERFACE mcdrop_prebuilt_stats mcdrop_prebuilt_train mcdrop::compiled)
  foreach(method IN ITEMS mri mrs)
    if(TARGET mcdrop::${method})
      mcdrop_prebuilt(${method} mcdrop::${method} mcdrop_prebuilt)
    endif()
  endforeach()
endif()
