#pragma once

// GPU code, and what the analysis in lib/code has found out about it.

#include <array>
#include <set>
#include <string>
#include <vector>

#include "base/blob.h"
#include "program/ids.h"

namespace leapp {

/// A CUDA module: the code of some kernels, and the variables that they share.
struct Module {
  Blob cubin;           ///< the machine code; empty if only `ptx` was exported
  std::string library;  ///< the file name of the library or program that launched the module's kernels
  bool vendor = false;  ///< the module is from one of NVIDIA's closed libraries, so it is never disassembled
  Blob ptx;             ///< the PTX that the cubin was compiled from; empty if the program did not have it

  bool operator==(const Module&) const = default;
};

/// A range of bytes within a kernel's parameter block.
struct ByteRange {
  uint32_t offset = 0;
  uint32_t size_bytes = 0;

  auto operator<=>(const ByteRange&) const = default;
};

/// The parameters and module variables from which a kernel derives addresses.
struct Roots {
  std::set<uint32_t> words;       ///< the offsets of pointers in the parameter block, each a multiple of 8
  std::set<std::string> globals;  ///< the symbols of `__device__` and `__constant__` variables

  bool operator==(const Roots&) const = default;
};

/// The memory that a kernel may read, or the memory that it may write. It may list more than the kernel uses,
/// but never less.
struct Access {
  Roots direct;    ///< stands for the buffer that each pointer points into, and for each variable itself
  Roots indirect;  ///< stands for every buffer that pointers stored in those lead to, at any depth

  bool operator==(const Access&) const = default;
};

/// A name that no real variable has. It is listed among the variables that a kernel reads if the kernel reads
/// something that the GPU changes by itself: a clock, a counter, or where a thread block happens to run.
constexpr const char* kClockVariable = "%clock";

/// The device function with which a kernel steers a conditional node of the graph that it is in.
constexpr const char* kSetConditionalSymbol = "cudaGraphSetConditional";

/// What a kernel's machine code may do, whatever its arguments are.
struct Effects {
  /// Why the kernel was not analysed, or empty if it was. A kernel that was not analysed may read and write
  /// every buffer that it can reach, and the members below mean nothing, except the last two.
  std::string unknown_because = "it was not analysed";
  Access reads;
  Access writes;                  ///< an atomic operation counts as both a read and a write
  std::vector<ByteRange> loaded;  ///< the parameter bytes that the kernel may load, sorted and disjoint
  /// The offsets of the parameter words that the kernel may pass to `cudaGraphSetConditional` as the handle.
  /// Only recovery needs these, so no file has them.
  std::set<uint32_t> condition_words;
  bool adds_floats_atomically = false;
  bool polls = false;  ///< the kernel may wait in a loop for a write by another thread block or kernel

  /// A feature of the kernel that replay cannot reproduce, such as "texture objects", or empty.
  std::string unsupported;

  bool uses_atomics = false;  ///< of any type, in any memory

  /// Whether the result may depend on the order in which the kernel's threads happen to run.
  bool order_dependent() const { return uses_atomics || (analysed() && adds_floats_atomically); }
  bool analysed() const { return unknown_because.empty(); }
  bool reads_clock() const { return analysed() && reads.direct.globals.contains(kClockVariable); }
  bool operator==(const Effects&) const = default;
};

using Dim3 = std::array<uint32_t, 3>;

/// An integer of at most 8 bytes among a launch's parameters, and its value.
struct ConstantArgument {
  ByteRange range;
  uint64_t bits = 0;

  auto operator<=>(const ConstantArgument&) const = default;
};

/// A copy of a kernel that was compiled for one shape and for the values of some arguments. It is a module of
/// its own, in which the kernel has the same symbol and parameters.
struct Specialisation {
  Dim3 grid{};
  Dim3 block{};
  std::vector<ConstantArgument> arguments;
  Blob cubin;
  bool waits_first = false;  ///< as for a Kernel

  bool operator==(const Specialisation&) const = default;
};

/// The first architecture on which a kernel can start before the one that it depends on has ended.
constexpr uint32_t kFirstArchitectureWithEarlyStarts = 90;

struct Kernel {
  ModuleId module{};
  std::string symbol;                 ///< unique only within the module
  std::vector<ByteRange> parameters;  ///< where each parameter lies in the parameter block
  Effects effects;

  /// The kernel waits for the launches that it depends on before it uses any memory but its own. The runtime
  /// may therefore start the kernel before those have ended.
  bool waits_first = false;

  /// If the runtime compiles the kernel's PTX for a GPU that has early starts, it adds that wait.
  bool waits_if_compiled = false;

  /// The copies that gave this kernel's bits on the GPU, and were no slower. Only a trace has these.
  std::vector<Specialisation> specialisations;

  bool operator==(const Kernel&) const = default;
};

}  // namespace leapp
