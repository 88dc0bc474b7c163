#pragma once

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and declarations.

/// Compiles a piece of code here, and keeps its text in the constant `name`, for a device's compiler to build as well.
/// The code may hold no preprocessor lines. Of the standard library it may use only the common functions of <cmath>.
#define MCDROP_PORTABLE(name, ...)                  \
  namespace mcdrop::portable {                      \
  inline constexpr const char* name = #__VA_ARGS__; \
  }                                                 \
  __VA_ARGS__

// NOLINTEND(bugprone-macro-parentheses)
