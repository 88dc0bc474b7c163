#include "mcdrop/mrs/formats/siemens_rda.hpp"

#include "target.hpp"

void parse(std::string_view bytes) { mcdrop::mrs::formats::parse_rda(bytes); }
