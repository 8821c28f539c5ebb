// Choosing code from a fat binary, and compiling PTX, for which the toolkit's ptxas and nvlink stand in.

#include "compiler.h"

#include <elf.h>

#include <algorithm>
#include <utility>

#include "base/child.h"
#include "base/file.h"
#include "base/text.h"
#include "call.h"
#include "code/elf_image.h"
#include "code/fatbin.h"
#include "code/ptx.h"
#include "cuda/device.h"

struct CUlinkState_st {
  std::map<CUjit_option, void*> options;
  std::vector<std::string> units;
  leapp::Bytes cubin;

  uintptr_t number(CUjit_option option) { return reinterpret_cast<uintptr_t>(options[option]); }
};

namespace stand_in {
namespace {

using Links = Handles<CUlinkState_st>;

/// The toolkit's compiler writes its own release into the cubin, where a driver would write the driver's.
void put_release(leapp::Bytes& cubin) {
  const leapp::ElfImage image{cubin};
  if (const leapp::ElfSection* note = image.find_section(".note.nv.cuinfo"))
    leapp::store<uint16_t>(cubin, note->offset + 28,
                           driver_version() / 1000 * 10 + driver_version() % 1000 / 10);
}

void run_compiler(CUlinkState_st& link, const std::string& tool, std::vector<std::string> words) {
  words.insert(words.begin(),
               {LEAPP_TOOLKIT_PROGRAMS "/" + tool, leapp::formatted("-arch=sm_{}", architecture())});
  const leapp::ChildResult result = leapp::run_tool(words, std::chrono::minutes{1});
  if (result.succeeded()) return;
  std::snprintf(static_cast<char*>(link.options[CU_JIT_ERROR_LOG_BUFFER]),
                link.number(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES), "%s", result.errors.c_str());
  throw CUDA_ERROR_INVALID_PTX;
}

void add_unit(CUlinkState_st& link, const char* text) {
  require(std::strstr(text, ".version") != nullptr, CUDA_ERROR_INVALID_IMAGE);
  require(std::cmp_less_equal(leapp::read_ptx_needs(text).driver_version(), driver_version()),
          CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  link.units.emplace_back(text);
}

void complete(CUlinkState_st& link) {
  const uintptr_t registers = link.number(CU_JIT_MAX_REGISTERS);
  write_log(leapp::formatted("compile {}", registers));
  const leapp::TemporaryFolder folder;
  const std::string linked = folder.path() / "linked.cubin";
  std::vector<std::string> words{"-o", linked};
  for (const std::string& unit : link.units) {
    const std::string stem = folder.path() / std::to_string(words.size());
    leapp::write_file(stem + ".ptx", leapp::bytes_of(unit));
    words.push_back(stem + ".cubin");
    run_compiler(link, "ptxas",
                 {"-c", stem + ".ptx", "-o", words.back(), "-maxrregcount",
                  std::to_string(registers == 0 ? 255 : registers)});
  }
  run_compiler(link, "nvlink", words);
  const leapp::SharedBytes file = leapp::map_file(linked);
  link.cubin.assign(file.bytes.begin(), file.bytes.end());
  put_release(link.cubin);
}

}  // namespace

uint32_t architecture() {
  const char* chosen = std::getenv("LEAPP_STAND_IN_ARCHITECTURE");
  return chosen != nullptr ? std::stoi(chosen) : 90;
}

int driver_version() {
  const char* chosen = std::getenv("LEAPP_STAND_IN_DRIVER");
  return chosen != nullptr ? std::stoi(chosen) : 13000;
}

leapp::Bytes cubin_for(const void* image) {
  const auto* start = static_cast<const std::byte*>(image);
  if (std::memcmp(image, ELFMAG, SELFMAG) == 0) {
    const auto header = leapp::load<Elf64_Ehdr>({start, sizeof(Elf64_Ehdr)}, 0);
    return {start, start + std::max(header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize,
                                    header.e_phoff + uint64_t{header.e_phnum} * header.e_phentsize)};
  }
  if (const leapp::ByteSpan fatbin = leapp::fatbin_at(image); !fatbin.empty()) {
    for (const leapp::FatbinEntry& entry : leapp::read_fatbin(fatbin)) {
      if (!entry.ptx && leapp::runs_on(entry.architecture, architecture())) return leapp::unpack(entry);
    }
    throw CUDA_ERROR_NO_BINARY_FOR_GPU;
  }
  CUlinkState_st link;
  add_unit(link, static_cast<const char*>(image));
  complete(link);
  return link.cubin;
}

}  // namespace stand_in

using namespace stand_in;

CUresult cuLinkCreate(unsigned int count, CUjit_option* options, void** values, CUlinkState* state) {
  return STAND_IN(cuLinkCreate, count, options, values, state)([&] {
    *state = Links::add({});
    for (unsigned int index = 0; index < count; ++index) (*state)->options[options[index]] = values[index];
  });
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void* data, size_t size, const char* name,
                       unsigned int count, CUjit_option* options, void** values) {
  return STAND_IN(cuLinkAddData, state, type, data, size, name, count, options, values)([&] {
    const auto* text = static_cast<const char*>(data);
    require(type == CU_JIT_INPUT_PTX && size > 0 && text[size - 1] == '\0');
    add_unit(Links::at(state), text);
  });
}

CUresult cuLinkComplete(CUlinkState state, void** cubin, size_t* size_bytes) {
  return STAND_IN(cuLinkComplete, state, cubin, size_bytes)([&] {
    complete(Links::at(state));
    *cubin = state->cubin.data();
    *size_bytes = state->cubin.size();
  });
}

CUresult cuLinkDestroy(CUlinkState state) {
  return STAND_IN(cuLinkDestroy, state)([&] { Links::remove(state); });
}
