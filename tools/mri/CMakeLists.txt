mcdrop_embed(index.css index.html index.js page.css page.html page.js)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
mcdrop_program(mcdrop-mri SOURCES ${sources} LIBRARIES mcdrop::mri_compiled mcdrop_tools_common)
mcdrop_cold(mcdrop-mri)
set_source_files_properties(runner.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ftree-vectorize")  # It runs the network.
install(TARGETS mcdrop-mri)
