#include "recover/recover.h"

#include "base/text.h"
#include "recover/bindings.h"
#include "recover/capture.h"
#include "recover/checks.h"
#include "recover/control_flow.h"
#include "recover/discovery.h"
#include "recover/edges.h"
#include "recover/lifetimes.h"
#include "recover/ports.h"
#include "recover/script_nodes.h"
#include "recover/stored_pointers.h"
#include "recover/unmarked.h"

namespace leapp::recover {
namespace {

/// Gives every call the same kind of steps, whether or not the program has markers, loops or branches.
void normalise_calls(Journal& journal, RegionCalls& calls, std::vector<Note>& notes) {
  infer_stored_pointers(journal, calls);
  trim_unmarked_calls(calls);
  if (roll_control_flow(journal, calls)) infer_stored_pointers(journal, calls);
  if (journal.script_configs) drop_unrelated_work(journal, calls, notes);
  infer_markers(journal, calls, notes);
}

void recover_region(const Journal& journal, const RegionCalls& calls, std::vector<Note> notes,
                    const RecoverOptions& options, Recovered& result) {
  // The two passes: what only the first calls did, and then what every later call repeats.
  const Discovery discovery = discover(journal, calls);
  result.program.regions.add({.name = calls.name, .notes = std::move(notes)});
  Capture capture = capture_steady_calls(journal, calls, discovery, options.max_trips, result.program);

  // Together they show what lasts from one call to the next, and how it starts.
  check_declared_state(capture);
  assign_lifetimes(discovery, capture);
  check_one_off_downloads(discovery, capture.aligned, capture.region.notes);
  note_omissions(capture);
  note_frozen_buffers(capture);

  // Tie the operations to the ports.
  keep_stored_addresses_valid(capture);
  elide_port_copies(capture.editor);
  bind_arguments(capture, options.expose_scalars);
  if (capture.watch_refusal) throw Error{*capture.watch_refusal};
  check_inputs_vary(capture);

  // Record what a replay that differs will need to know, and finish the region.
  capture.region.observations = encode_observations(observe(capture));
  capture.questions.eager_calls = collect_eager_calls(capture);
  capture.editor.finish();
  warn_of_unread_inputs(capture);
  add_script_attributes(journal, capture.region);
  result.questions.add(std::move(capture.questions));
}

std::vector<RegionCalls> require_regions(const Journal& journal) {
  std::vector<RegionCalls> regions = split_calls(journal);
  if (!regions.empty()) return regions;
  throw Error{{.code = ExitCode::kRefused,
               .summary = "cannot export the program",
               .cause = "there is nothing to check against: no call of any region was recorded",
               .remedy = "mark a region with <leapp/annotate.h> or `leapp_cuda.annotate`, and run it more "
                         "often than --skip"}};
}

}  // namespace

Recovered recover_program(Journal journal, const RecoverOptions& options) {
  std::vector<RegionCalls> regions = require_regions(journal);
  std::vector<std::vector<Note>> notes;
  notes.reserve(regions.size());
  for (const RegionCalls& region : regions) notes.push_back(withdraw_wrong_analyses(journal, region));
  for (size_t i = 0; i < regions.size(); ++i) normalise_calls(journal, regions[i], notes[i]);
  if (regions.size() > 1) warn_of_overlaps(regions, notes);
  Recovered result{{journal.start.target, journal.modules, journal.kernels}};
  for (size_t i = 0; i < regions.size(); ++i)
    recover_region(journal, regions[i], std::move(notes[i]), options, result);
  if (regions.size() > 1) add_edges(journal, regions, result.program);
  share_generators(result.program);
  return result;
}

Program list_regions(Journal journal) {
  Program program{journal.start.target};
  for (RegionCalls& calls : require_regions(journal)) {
    Region& region = program.regions.emplace_back(Region{calls.name});
    region.notes.push_back({false, formatted("{} recorded", counted(calls.calls.size(), "call"))});
    if (calls.calls.empty()) continue;
    try {
      if (calls.boundary != journal::Boundary::kMarkers) normalise_calls(journal, calls, region.notes);
    } catch (const Error& error) {
      region.notes.push_back({true, "its ports cannot be inferred: " + error.problem().cause});
      continue;
    }
    calls.calls.erase(calls.calls.begin(), calls.calls.end() - 1);
    region.ports = find_ports(calls).ports;
    RegionEditor editor{program, region, "recovery"};
    for (Port& port : region.ports) {
      port.buffer = editor.add_buffer({.kind = BufferKind::kPort, .size_bytes = port.type.size_bytes()});
      if (port.role == PortRole::kState) port.next = port.buffer;
    }
  }
  return program;
}

}  // namespace leapp::recover
