// Recovery of a journal that was recorded from the N-body sample on an H100:
//   leapp trace --save-journal nbody.journal -o nbody.leapp -- nbody
#include <doctest/doctest.h>

#include <algorithm>

#include "container/program_file.h"
#include "passes/unused.h"
#include "program/check.h"
#include "recover/recover.h"
#include "support/problem.h"

namespace leapp {
namespace {

SharedBytes recording() { return map_file(LEAPP_SOURCE_DIR "/tests/recover/nbody.journal"); }

Program recovered(journal::Journal journal) {
  Program program = remove_unused(recover::recover_program(std::move(journal)).program);
  check_program(program);
  return program;
}

const Operation& launch_of(const Program& program, std::string_view name) {
  const auto& operations = program.regions.front().call.operations;
  const auto found = std::ranges::find_if(operations, [&](const Operation& operation) {
    const auto* launch = std::get_if<Launch>(&operation.action);
    return launch != nullptr && program.kernels[launch->kernel].symbol.find(name) != std::string::npos;
  });
  REQUIRE(found != operations.end());
  return *found;
}

const Buffer& mass_of(const Program& program) {
  const auto& buffers = program.regions.front().buffers;
  const auto found = std::ranges::find(buffers, "mass", &Buffer::name);
  REQUIRE(found != buffers.end());
  return *found;
}

/// The journal with the effects that the sample's recorded trace holds, so that no nvdisasm is needed.
journal::Journal analysed() {
  journal::Journal journal = journal::read_journal(recording());
  const Program trace = read_program_file(LEAPP_SOURCE_DIR "/samples/recorded/nbody.leapp").program;
  for (Kernel& kernel : journal.kernels) {
    const auto same = std::ranges::find(trace.kernels, kernel.symbol, &Kernel::symbol);
    REQUIRE(same != trace.kernels.end());
    kernel.effects = same->effects;
  }
  return journal;
}

TEST_CASE("the ports, their cases and the GPU are recovered") {
  const Program program = recovered(journal::read_journal(recording()));
  CHECK(program.target.architecture == 90);
  const Region& region = program.regions.front();
  std::vector<std::string> ports;
  ports.reserve(region.ports.size());
  for (const Port& port : region.ports) ports.push_back(port.name + " " + to_string(port.type));
  CHECK(ports == std::vector<std::string>{"attractor float32[3]", "position float32[256,3]",
                                          "velocity float32[256,3]", "force float32[256,3]",
                                          "energy float32[1]"});
  REQUIRE(region.cases.size() == 5);
  constexpr PortId kPosition{1};
  CHECK(region.buffers[region.ports[kPosition].buffer].initial == region.cases[0].values[kPosition].before);
  CHECK(region.cases[0].values[kPosition].after == region.cases[1].values[kPosition].before);
  CHECK(region.cases[0].values[kPosition].after != region.cases[0].values[kPosition].before);
}

TEST_CASE("each kernel writes only its results, and what none writes is a constant") {
  const Program program = recovered(analysed());
  CHECK(launch_of(program, "compute_forces").writes.size() == 1);
  CHECK(launch_of(program, "integrate").writes.size() == 2);
  CHECK(mass_of(program).kind == BufferKind::kConstant);
  CHECK(mass_of(program).initial.size() == 256 * sizeof(float));
}

TEST_CASE("without an analysis a kernel may write all that it reaches") {
  const Program program = recovered(journal::read_journal(recording()));
  const Operation& forces = launch_of(program, "compute_forces");
  CHECK(forces.writes == forces.reads);
  CHECK(mass_of(program).kind == BufferKind::kPersistent);
}

TEST_CASE("a vendor kernel is taken not to write what no call changed") {
  journal::Journal journal = journal::read_journal(recording());
  journal.modules.front().vendor = true;
  CHECK(mass_of(recovered(std::move(journal))).kind == BufferKind::kConstant);
}

TEST_CASE("an analysis that rules out a write that was seen is withdrawn, with a warning") {
  journal::Journal journal = analysed();
  for (Kernel& kernel : journal.kernels) {
    if (kernel.symbol.find("integrate") != std::string::npos) kernel.effects.writes = {};
  }
  const Program program = recovered(std::move(journal));
  const Operation& integrate = launch_of(program, "integrate");
  CHECK(!program.kernels[std::get<Launch>(integrate.action).kernel].effects.analysed());
  CHECK(integrate.writes == integrate.reads);
  const Note& note = program.regions.front().notes.front();
  CHECK(note.warning);
  CHECK(note.text.find("integrate wrote a buffer") != std::string::npos);
}

TEST_CASE("no address of the traced process is left in a launch") {
  const Program program = recovered(analysed());
  const auto& launch = std::get<Launch>(launch_of(program, "compute_forces").action);
  REQUIRE(launch.relocations.size() == 4);
  for (const Relocation& word : launch.relocations) CHECK(load<uint64_t>(launch.parameters, word.at) == 0);
}

TEST_CASE("a journal that a crash cut short gives the calls that it holds whole") {
  SharedBytes file = recording();
  file.bytes = file.bytes.first(file.bytes.size() - 100);
  const journal::Journal journal = journal::read_journal(file);
  CHECK(!journal.complete);
  CHECK(recovered(journal).regions.front().cases.size() == 4);
}

TEST_CASE("another file is not taken for a journal") {
  check_fails(ExitCode::kBadInput, "not a leapp journal",
              [] { journal::read_journal(map_file(LEAPP_SOURCE_DIR "/samples/recorded/nbody.leapp")); });
}

}  // namespace
}  // namespace leapp
