mcdrop_embed(index.css index.html index.js page.css page.html page.js)
mcdrop_program(mcdrop-mri SOURCES main.cpp LIBRARIES mcdrop_prebuilt_mri mcdrop_tools_common)
install(TARGETS mcdrop-mri)
