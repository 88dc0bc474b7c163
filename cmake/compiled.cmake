# mcdrop::compiled is mcdrop::mcdrop with the CPU kernels and prediction in a static library, which is built only if it is linked.
# They then compile once, not in every unit, and are optimised in a debug build too.

if(TARGET mcdrop::mcdrop AND NOT TARGET mcdrop_compiled)
  add_library(mcdrop_compiled STATIC EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/kernels.cpp
    ${CMAKE_CURRENT_LIST_DIR}/prediction.cpp)
  add_library(mcdrop::compiled ALIAS mcdrop_compiled)
  target_link_libraries(mcdrop_compiled PUBLIC mcdrop::mcdrop)
  target_compile_definitions(mcdrop_compiled PUBLIC MCDROP_COMPILED)
  target_compile_options(mcdrop_compiled PRIVATE $<$<NOT:$<CONFIG:None>>:-O3>)
  set_target_properties(mcdrop_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON)
endif()
