# Each header-only target has a twin, such as mcdrop::compiled or mcdrop::mrs_compiled, with its NAME_impl.hpp headers in a
# static library (see core/prebuilt.hpp). That library is built only if it is linked, and is optimised in a debug build too.
# The including file sets mcdrop_headers to the folder that holds mcdrop/.

# Each of UNITS is compiled as one file, and lists folders between commas. Units are few and large, since most of the time
# goes into templates that their headers share.
function(mcdrop_compiled_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LINKS;UNITS;OPTIONS")
  set(target mcdrop_${name})
  list(GET arg_LINKS 0 twin)
  if(TARGET ${target} OR NOT TARGET ${twin})
    return()
  endif()
  add_library(${target} STATIC EXCLUDE_FROM_ALL)
  add_library(mcdrop::${name} ALIAS ${target})
  foreach(unit IN LISTS arg_UNITS)
    string(REGEX REPLACE "([^,]+),?" "${mcdrop_headers}/mcdrop/\\1/*_impl.hpp;" patterns ${unit})
    file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${mcdrop_headers} ${patterns})
    list(TRANSFORM headers REPLACE ".+" "#include \"\\0\"\n")
    string(JOIN "" content ${headers})
    string(REGEX REPLACE ",.*" "" first ${unit})
    set(source ${CMAKE_CURRENT_BINARY_DIR}/generated/${first}.cpp)
    file(CONFIGURE OUTPUT ${source} CONTENT "#define MCDROP_DEFINITION\n${content}")
    target_sources(${target} PRIVATE ${source})
  endforeach()
  string(TOUPPER ${target} macro)
  target_compile_definitions(${target} PUBLIC ${macro})
  target_link_libraries(${target} PUBLIC ${arg_LINKS})
  target_compile_options(${target} PRIVATE "$<$<NOT:$<CONFIG:None>>:${arg_OPTIONS}>")
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON OPTIMIZE_DEPENDENCIES ON)
endfunction()

# The longest to compile come first.
mcdrop_compiled_library(mrs_compiled LINKS mcdrop::mrs mcdrop::compiled OPTIONS -O2 -ftree-vectorize
  UNITS mrs/fit,mrs/basis,mrs/prepare,mrs/quantify,mrs/signal mrs/network,mrs/evaluate,mrs/formats,mrs/simulate,mrs/study)
mcdrop_compiled_library(compiled LINKS mcdrop::mcdrop OPTIONS -O3 UNITS backend/cpu mc stats,io,import,train)
mcdrop_compiled_library(mri_compiled LINKS mcdrop::mri mcdrop::compiled OPTIONS -O2 -ftree-vectorize UNITS mri)
mcdrop_compiled_library(cuda_compiled LINKS mcdrop::cuda OPTIONS -O2 UNITS backend/cuda)
