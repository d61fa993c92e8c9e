#pragma once

/// Marks what a shared build exports; every other symbol is hidden.
#ifndef DAFAST_API
#define DAFAST_API __attribute__((visibility("default")))
#endif
