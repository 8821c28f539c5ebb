#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/blob.h"
#include "program/ids.h"

namespace leapp {

struct Module {
  Blob cubin;           ///< empty if only `ptx` was exported
  std::string origin;   ///< the file name of the library or program that launched its kernels
  bool vendor = false;  ///< from one of NVIDIA's closed libraries, and so never disassembled
  Blob ptx;             ///< what the cubin was compiled from, where the program had it

  bool operator==(const Module&) const = default;
};

/// Bytes of a kernel's parameter block.
struct ByteRange {
  uint32_t offset = 0;
  uint32_t size_bytes = 0;

  auto operator<=>(const ByteRange&) const = default;
};

/// Places from which a kernel takes addresses.
struct Roots {
  std::set<uint32_t> words;       ///< offsets of 8-byte words in the parameter block, multiples of 8
  std::set<std::string> globals;  ///< symbols of its module's variables, `__constant__` ones too

  bool operator==(const Roots&) const = default;
};

/// The memory that a kernel may read, or may write. It errs towards more.
struct Access {
  Roots direct;    ///< the buffer that the word points into, or the variable itself
  Roots indirect;  ///< every buffer reachable, at any depth, through pointers stored in those

  bool operator==(const Access&) const = default;
};

/// What a kernel's machine code may do, whatever its arguments.
struct Effects {
  /// Why there is no analysis; empty if there is one. Without one the other members mean nothing, and the
  /// kernel may read and write all that it reaches.
  std::string unknown_because = "it was not analysed";
  Access reads;
  Access writes;                  ///< an atomic is both a read and a write
  std::vector<ByteRange> loaded;  ///< the parameter bytes that it may load: sorted and disjoint
  bool adds_floats_atomically = false;
  bool polls = false;  ///< it may wait in a loop for another block's or another kernel's write

  /// A feature that replay cannot reproduce, such as "texture objects"; empty if it uses none. This may be
  /// set without an analysis too.
  std::string unsupported;

  bool analysed() const { return unknown_because.empty(); }
  bool operator==(const Effects&) const = default;
};

struct Kernel {
  ModuleId module{};
  std::string symbol;  ///< unique only within its module
  std::vector<ByteRange> parameters;
  Effects effects;

  /// Its code begins by waiting for the launches that it depends on, so it may be started before they end.
  bool waits_first = false;

  bool operator==(const Kernel&) const = default;
};

}  // namespace leapp
