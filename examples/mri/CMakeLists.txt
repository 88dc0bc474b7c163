mcdrop_embed(index.css index.html index.js page.css page.html page.js)
mcdrop_program(mcdrop-mri SOURCES main.cpp LIBRARIES mcdrop::mri mcdrop::compiled mcdrop_report)
install(TARGETS mcdrop-mri)
