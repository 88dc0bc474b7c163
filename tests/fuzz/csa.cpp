#include "mcdrop/io/siemens_csa.hpp"

#include "target.hpp"

void parse(std::string_view bytes) {
  const mcdrop::CsaHeader header(bytes);
  for (const char* name : {"EchoTime", "RealDwellTime", "SliceNormalVector"}) header.number(name);
}
