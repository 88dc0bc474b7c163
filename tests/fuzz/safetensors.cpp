#include "mcdrop/io/safetensors.hpp"

#include "target.hpp"

void parse(std::string_view bytes) { mcdrop::decode_safetensors(bytes); }
