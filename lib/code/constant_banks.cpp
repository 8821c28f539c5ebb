#include "code/constant_banks.h"

#include <algorithm>

#include "base/text.h"
#include "code/special_registers.h"

namespace leapp {
namespace {

using Kind = Root::Kind;
using Base = Value::Base;

constexpr int kLaunchBank = 0;    // the driver's values, then the parameters
constexpr int kCompilerBank = 2;  // literals and jump tables
constexpr int kVariableBank = 3;
constexpr int kAddressBank = 4;

/// Offsets of the driver's values in bank 0, as compiled code shows them; -1 where there is none. One that is
/// not listed is taken for an address in the driver's own memory, any window or any constant data.
struct DriverLayout {
  int64_t dimensions = 0;  ///< of the block and the grid: six numbers
  int64_t stack_pointer = 0;
  int64_t shared_window = 0;
  int64_t local_window = 0;
  int64_t parameter_block = 0;
  bool points_to_bank = false;  ///< the last is the address of the bank's start, not of the parameters in it
};

DriverLayout driver_layout(uint32_t architecture) {
  if (architecture >= 100) return {0x360, 0x37c, -1, 0x2f8, 0x348};
  if (architecture >= 90) return {0x0, 0x28, -1, 0x20, 0x198};
  return {0x0, 0x28, 0x18, 0x20, 0x40, true};
}

bool overlaps(int64_t offset, int64_t size, uint64_t other_offset, uint64_t other_size) {
  return offset < static_cast<int64_t>(other_offset + other_size) &&
         static_cast<int64_t>(other_offset) < offset + size;
}

}  // namespace

Value ConstantBanks::load(const Operand& operand, Value index, int size_bytes, int part) {
  if (operand.bank == kCompilerBank) return {};
  if (operand.bank != kLaunchBank && operand.bank != kVariableBank && operand.bank != kAddressBank) {
    findings_.give_up(formatted("it reads constant bank {}", operand.bank));
    return {};
  }
  if (index.base != Base::kAbsolute) return {load_indexed(operand, size_bytes)};
  return load_at(operand.bank, within_bank(operand.value + index.offset + 4 * part), std::min(size_bytes, 4));
}

Value ConstantBanks::load_at(int bank, int64_t offset, int size_bytes) {
  if (bank == kAddressBank) {
    const auto found = module_.addresses.find(offset & ~7);
    if (found == module_.addresses.end()) return {};
    return {offset % 8 >= 4 ? address_of(found->second) : Provenance::kNone};
  }
  if (bank == kVariableBank) {
    Provenance provenance = Provenance::kNone;
    for (const uint32_t index : module_.constants) {
      const ElfSymbol& symbol = module_.image.symbols()[index];
      if (overlaps(offset, size_bytes, symbol.value, symbol.size_bytes)) {
        provenance = table_.unite(provenance, load_variable(index));
      }
    }
    return {provenance};
  }
  if (!overlaps(offset, size_bytes, parameters_.base, parameters_.size_bytes))
    return load_driver_constant(offset);

  const auto start = static_cast<uint32_t>(offset - parameters_.base);
  findings_.loaded.insert({start, static_cast<uint32_t>(size_bytes)});
  const uint32_t word = start & ~7U;
  const auto holder = std::ranges::find_if(parameters_.parameters, [&](const ByteRange& parameter) {
    return word >= parameter.offset && word + 8 <= parameter.offset + parameter.size_bytes;
  });
  if (holder == parameters_.parameters.end() || start % 8 < 4) return {};
  return {table_.of({.kind = Kind::kWord, .index = word, .member = holder->size_bytes > 8})};
}

// The fixed part of the offset is no lower bound, and need not even lie in the array: compilers fold
// `a[3 - i]` and `a[i - 1]` into it. Only an object that is smaller than the load can be ruled out, and a
// single byte elsewhere, which is how an empty functor and its stack garbage are passed.
Provenance ConstantBanks::load_indexed(const Operand& operand, int size_bytes) {
  const auto reaches = [&](uint64_t offset, uint64_t size) {
    return size >= std::max<uint64_t>(size_bytes, 2) || overlaps(operand.value, size_bytes, offset, size);
  };
  Provenance provenance = Provenance::kNone;
  if (operand.bank == kLaunchBank) {
    for (const ByteRange& parameter : parameters_.parameters) {
      if (reaches(parameters_.base + parameter.offset, parameter.size_bytes)) {
        provenance = table_.unite(provenance, load_parameters(parameter));
      }
    }
  } else if (operand.bank == kVariableBank) {
    for (const uint32_t number : module_.constants) {
      const ElfSymbol& symbol = module_.image.symbols()[number];
      if (reaches(symbol.value, symbol.size_bytes))
        provenance = table_.unite(provenance, load_variable(number));
    }
  } else {
    for (const auto& [offset, symbol] : module_.addresses)
      provenance = table_.unite(provenance, address_of(symbol));
  }
  return provenance;
}

Value ConstantBanks::load_driver_constant(int64_t offset) {
  if (offset < parameters_.base) note_driver_constant(offset, module_.image.architecture(), findings_);
  const DriverLayout layout = driver_layout(module_.image.architecture());
  if (overlaps(offset, 1, layout.dimensions, 24)) return {};
  if (offset == layout.stack_pointer) return {.base = Base::kStack};
  if (offset == layout.parameter_block) {
    return {.base = Base::kParameters,
            .offset = layout.points_to_bank ? -static_cast<int32_t>(parameters_.base) : 0};
  }
  if (offset % 8 < 4) return {};
  Kind kind = Kind::kDriverConstant;
  if (offset == layout.shared_window + 4) kind = Kind::kSharedWindow;
  if (offset == layout.local_window + 4) kind = Kind::kLocalWindow;
  if (offset == layout.parameter_block + 4) kind = Kind::kParameterBlock;
  return {table_.of({.kind = kind})};
}

Provenance ConstantBanks::load_through(const Root& root, Value lower_half, int size_bytes) {
  if (root.kind == Kind::kParameterBlock && lower_half.base == Base::kParameters &&
      fits(lower_half.offset, size_bytes, parameters_.size_bytes)) {
    const auto start = static_cast<uint32_t>(lower_half.offset);
    const Provenance words = load_parameters({start, static_cast<uint32_t>(size_bytes)});
    if (size_bytes >= 8) return words;
    return table_.of({.kind = Kind::kAnyWord, .index = start & ~7U, .size_bytes = 8});
  }
  Provenance provenance = load_parameters({0, parameters_.size_bytes});
  if (root.kind == Kind::kDriverConstant) {
    for (const uint32_t symbol : module_.constants)
      provenance = table_.unite(provenance, load_variable(symbol));
  }
  return provenance;
}

Provenance ConstantBanks::load_parameters(ByteRange range) {
  findings_.loaded.insert(range);
  if (range.size_bytes < 8) return Provenance::kNone;
  return table_.of({.kind = Kind::kAnyWord, .index = range.offset, .size_bytes = range.size_bytes});
}

Provenance ConstantBanks::load_variable(uint32_t symbol) {
  const Provenance address = address_of(symbol);
  findings_.read = table_.unite(findings_.read, address);
  return table_.changed(address, Change::kLoaded);
}

Provenance ConstantBanks::address_of(std::string_view name) {
  const std::vector<ElfSymbol>& symbols = module_.image.symbols();
  const auto found = std::ranges::find(symbols, name, &ElfSymbol::name);
  if (found != symbols.end()) return address_of(static_cast<uint32_t>(found - symbols.begin()));
  findings_.give_up(formatted("it takes the address of '{}', which is not a symbol of its module", name));
  return Provenance::kNone;
}

Provenance ConstantBanks::address_of(uint32_t symbol) {
  const ElfSymbol& target = module_.image.symbols()[symbol];
  if (!target.function && !module_.image.is_variable(target)) {
    findings_.give_up(
        formatted("it takes the address of '{}', which its module does not define", target.name));
  }
  return table_.of({.kind = target.function ? Kind::kFunction : Kind::kVariable, .index = symbol});
}

}  // namespace leapp
