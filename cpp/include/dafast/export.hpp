#pragma once

/// Marks what a shared build exports; every other symbol is hidden.
#ifndef DAFAST_API
#if !defined(_WIN32)
#define DAFAST_API __attribute__((visibility("default")))
#elif defined(dafast_EXPORTS)  // CMake defines it while it builds the DLL.
#define DAFAST_API __declspec(dllexport)
#else
#define DAFAST_API
#endif
#endif
