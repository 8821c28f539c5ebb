#pragma once

#include <string_view>

#include "code/layout.h"
#include "program/pointer_stores.h"

namespace leapp {

/// Whether the program has made a texture. If it has none, no thread can reach a kernel's code for textures.
enum class Textures : uint8_t { kPossible, kNone };

/// The effects of one kernel, from nvdisasm's text of its section. docs/effects.md describes the method. If
/// the kernel can be analysed and `stores` is not null, that gets the stores that may put a pointer in
/// memory.
Effects analyse_listing(std::string_view text, const ModuleLayout& module, const ParameterLayout& parameters,
                        std::vector<PointerStore>* stores = nullptr, Textures textures = Textures::kPossible);

/// Looks in the text of a separately compiled function for a special register that replay cannot reproduce.
/// Returns what Effects::unsupported should say of a kernel with these parameters that calls the function.
std::string find_unsupported_register(std::string_view text, const ModuleLayout& module,
                                      const ParameterLayout& parameters);

}  // namespace leapp
