#pragma once

// A function that is slow to compile is declared in NAME.hpp and defined in NAME_impl.hpp, and NAME.hpp ends with
//
//   #ifndef MCDROP_PREBUILT
//   #include "mcdrop/.../NAME_impl.hpp"
//   #endif
//
// To its users the library is thus header-only. Our own tools and tests set MCDROP_PREBUILT, and link static libraries
// in which each definition is compiled once (cmake/programs.cmake).

/// Stands before each definition in a NAME_impl.hpp that NAME.hpp declares.
#ifdef MCDROP_PREBUILT
#define MCDROP_DEFINITION
#else
#define MCDROP_DEFINITION inline
#endif
