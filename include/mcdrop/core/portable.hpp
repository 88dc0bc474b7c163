#pragma once

/// Compiles a piece of code here, and keeps its text in the constant `name`, for a device's compiler to build as well.
/// The code may hold no preprocessor lines. Of the standard library it may use only the common functions of <cmath>.
#define MCDROP_PORTABLE(name, ...)                  \
  namespace mcdrop::portable {                      \
  inline constexpr const char* name = #__VA_ARGS__; \
  }                                                 \
  __VA_ARGS__
