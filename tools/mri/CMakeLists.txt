file(GLOB_RECURSE pages CONFIGURE_DEPENDS *.html *.css *.js)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
mcdrop_embed(${pages})
mcdrop_program(mcdrop-mri SOURCES ${sources} LIBRARIES mcdrop::mri_compiled mcdrop_tools_common)
mcdrop_cold(mcdrop-mri)
set_source_files_properties(runner.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ftree-vectorize")  # It runs the network.
install(TARGETS mcdrop-mri)
