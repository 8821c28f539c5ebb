#pragma once

// Recovery turns a journal, which holds raw events at the traced process's addresses, into a Program. It
// needs no GPU. `recover_region` in recover.cpp lists the steps.

#include "journal/reader.h"
#include "program/eager_calls.h"
#include "program/experiments.h"
#include "program/observations.h"
#include "recover/argument_history.h"

namespace leapp::recover {

/// A lasting buffer that no marker declares, and whose bytes from one call may affect a later call. The
/// journal cannot show whether they do, so `find_state` decides by replay.
struct StateCandidate {
  BufferId buffer{};

  /// True if the buffer is carried from call to call. False if only one-off work wrote it, with data from an
  /// input, and a kernel may read it. Such a buffer may be just a workspace, and always has a `refusal`.
  bool carried = true;

  /// True if the first call changes the buffer by other work than later calls do. The model has only the
  /// later work, so the buffer must be a port, whose bytes the proof compares after that call.
  bool needs_comparison = false;

  std::vector<PortValues> values;  ///< One for each kept call. Empty bytes stand for zeros.
  std::string first_use;           ///< The signature of the first step that uses the buffer, for messages.

  bool is_generator = false;       ///< It is the state of a random generator, and so no surprise.
  std::optional<TensorType> type;  ///< That of an array which the program registered over the whole buffer.

  /// Set if the buffer's initial bytes come from an input. If a trial shows that those bytes are read, the
  /// region is refused with this problem.
  std::optional<Problem> refusal;
};

/// What the journal alone cannot decide about a region, and only replay can.
struct OpenQuestions {
  std::vector<StateCandidate> state_candidates;  ///< The carried buffers come first.

  /// The operations with bytes that change. The words that recovery leaves in them may be either arguments or
  /// stale bytes.
  std::vector<ArgumentHistory> histories;

  /// The counters that were found, and what each series of values was bound to, for further words to share.
  std::vector<std::pair<PortId, Counter>> counters;
  std::map<std::pair<Dtype, Series>, Scalar> bound_series;

  std::set<BufferId> written_between_calls;  ///< Lasting buffers that other code writes, so far to no effect.

  /// Ways in which the host may do more than a model does, which nothing can rule out. Each has a warning in
  /// the region's notes, and `--strict` refuses with the first.
  std::vector<Problem> risks;

  /// Doubts that were let pass because nothing proved them real. They are the likely causes if replay
  /// differs.
  std::vector<std::string> caveats;

  std::vector<EagerCall> eager_calls;  ///< For the proof of an order-dependent region.

  bool marked = true;  ///< False if the ports were inferred, in which case more state is no surprise.
};

struct Recovered {
  Program program;  ///< Still lists the buffers, kernels and modules that only one-off work used.
  Table<RegionId, OpenQuestions> questions;
};

struct RecoverOptions {
  std::optional<uint64_t> max_trips;  ///< Limits each loop that is inferred from the host's downloads.
  bool expose_scalars = false;        ///< Arguments that change by no known rule become inputs.
};

/// Builds the program that the journal's regions ran. The journal's kernels should have been analysed. Throws
/// Error with ExitCode::kRefused, naming the cause, if a region cannot be replayed faithfully.
Recovered recover_program(journal::Journal journal, const RecoverOptions& options = {});

/// Builds only the regions and their ports, even for a program that `recover_program` would refuse. Ports can
/// be inferred for an unmarked region only if the kernels have been analysed.
Program list_regions(journal::Journal journal);

}  // namespace leapp::recover
