#pragma once

// A function that is slow to compile is declared in NAME.hpp and defined in NAME_impl.hpp, and NAME.hpp ends with
//
//   #ifndef MCDROP_COMPILED
//   #include "mcdrop/.../NAME_impl.hpp"
//   #endif
//
// So the library is header-only. The CMake target mcdrop::compiled sets that macro for the programs that link it, and
// holds each definition compiled once (cmake/compiled.cmake). cuda/, mri/ and mrs/ have targets and macros of their
// own, such as mcdrop::mrs_compiled and MCDROP_MRS_COMPILED. For a template, the NAME_impl.hpp holds its instance for
// floats on the CPU.

/// Stands before each definition in a NAME_impl.hpp. The compiled libraries define it as nothing.
#ifndef MCDROP_DEFINITION
#define MCDROP_DEFINITION inline
#endif
