#include "mcdrop/mrs/formats/jmrui.hpp"

#include "target.hpp"

void parse(std::string_view bytes) { mcdrop::mrs::formats::parse_jmrui(bytes); }
