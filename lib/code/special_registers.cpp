#include "code/special_registers.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace leapp {
namespace {

constexpr uint32_t kBlackwell = 100;

/// The hardware's registers that follow from the launch, the code and the kind of GPU: a thread's position,
/// and the places and sizes of its memories. The compiler uses several that have no name in PTX.
constexpr auto kSteadyRegisters =
    std::to_array<std::string_view>({"SRZ",         "SR_TID",          "SR_TID.X",       "SR_TID.Y",
                                     "SR_TID.Z",    "SR_NTID",         "SR_CTAID.X",     "SR_CTAID.Y",
                                     "SR_CTAID.Z",  "SR_LANEID",       "SR_EQMASK",      "SR_LTMASK",
                                     "SR_LEMASK",   "SR_GTMASK",       "SR_GEMASK",      "SR_CgaCtaId",
                                     "SR_CgaSize",  "SR_SMEMSZ",       "SR_SMEMBANKS",   "SR_SWINHI",
                                     "SR_SWINLO",   "SR_SWINSZ",       "SR_LWINHI",      "SR_LWINLO",
                                     "SR_LWINSZ",   "SR_LMEMLOSZ",     "SR_LMEMHIOFF",   "SR_TMemSz",
                                     "SR_REGALLOC", "SR_BARRIERALLOC", "SR_CTARegPoolSz"});

/// How the names begin of clocks, performance counters, and registers that say where a warp happens to run.
constexpr auto kChangingRegisters = std::to_array<std::string_view>(
    {"SR_CLOCK", "SR_GLOBALTIMER", "SR_PM", "SR_VIRT", "SR_GpcLocalCgaId", "SR_WARPGROUP"});

/// The offsets from `begin` up to `end` in constant bank 0.
struct Offsets {
  int64_t begin = 0;
  int64_t end = 0;

  bool contains(int64_t offset) const { return begin <= offset && offset < end; }
};

/// Where the driver puts its values, as code that reads each special register shows.
struct DriverConstants {
  int64_t grid_id = 0;
  int64_t graph_exec = 0;

  /// What follows from the launch, the code and the kind of GPU, and the addresses that the compiler's own
  /// code needs. This includes %envreg1 and %envreg2, which point to the barrier of a cooperative launch.
  std::vector<Offsets> steady;
};

const DriverConstants& driver_constants(uint32_t architecture) {
  static const DriverConstants turing{0x30, 0x120, {{0x0, 0x30}, {0x40, 0x88}, {0x8c, 0x94}, {0x10c, 0x120}}};
  static const DriverConstants ampere{0x30, 0x130, {{0x0, 0x30}, {0x40, 0x88}, {0x8c, 0x94}, {0x10c, 0x128}}};
  static const DriverConstants hopper{0x30,
                                      0x190,
                                      {{0x0, 0x30},
                                       {0x44, 0x4c},
                                       {0x68, 0x70},
                                       {0xc0, 0x118},
                                       {0x13c, 0x18c},
                                       {0x198, 0x1a0},
                                       {0x208, 0x210}}};
  static const DriverConstants blackwell{
      0x140,
      0x2e8,
      {{0x110, 0x140}, {0x16c, 0x170}, {0x254, 0x25c}, {0x278, 0x280}, {0x290, 0x2d4}, {0x2f0, 0x380}}};
  if (architecture >= kBlackwell) return blackwell;
  if (architecture >= 90) return hopper;
  return architecture >= 80 ? ampere : turing;
}

/// From sm_100 on, the driver has two copies of these values. The code chooses one by the size of its
/// cluster, so it loads them with an index.
constexpr Offsets kChosenByCluster{0x250, 0x2d0};

void refuse_register(std::string_view name, Findings& findings) {
  findings.refuse(formatted("values of the special register {}", name));
}

void note_hardware_register(std::string_view name, Findings& findings) {
  if (std::ranges::count(kSteadyRegisters, name) != 0) return;
  if (std::ranges::any_of(kChangingRegisters,
                          [&](std::string_view start) { return name.starts_with(start); })) {
    findings.reads_clock = true;
  } else {
    refuse_register(name, findings);
  }
}

}  // namespace

void note_driver_constant(int64_t offset, uint32_t architecture, Findings& findings) {
  const DriverConstants& constants = driver_constants(architecture);
  const int64_t word = offset / 8 * 8;
  if (word == constants.grid_id) refuse_register("%gridid", findings);
  if (word == constants.graph_exec) refuse_register("%current_graph_exec", findings);
  // The other values are not documented, so no launch is assumed to see what another launch saw.
  findings.reads_clock |=
      std::ranges::none_of(constants.steady, [&](const Offsets& each) { return each.contains(offset); });
}

void note_special_registers(const Decoded& decoded, uint32_t architecture, const ParameterLayout& parameters,
                            Findings& findings) {
  for (const Operand& operand : decoded.instruction->operands) {
    if (operand.kind == Operand::Kind::kSpecial) note_hardware_register(operand.text, findings);
    if (operand.kind != Operand::Kind::kConstant || operand.bank != 0) continue;
    const bool from_driver = operand.number == kZero
                                 ? operand.value < parameters.base
                                 : architecture >= kBlackwell && kChosenByCluster.contains(operand.value);
    if (from_driver) note_driver_constant(operand.value, architecture, findings);
  }
}

}  // namespace leapp
