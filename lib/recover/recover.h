#pragma once

#include "journal/reader.h"
#include "program/program.h"

namespace leapp::recover {

/// A buffer that the region changes and may read again in its next call, and that no marker declares.
struct Carried {
  BufferId buffer{};
  std::vector<PortValues> values;  ///< for each case; empty bytes stand for zeros
  std::string first_use;           ///< for messages
  std::optional<Problem> refusal;  ///< for the case that it is state, when its first bytes come from an input
};

/// A buffer in which one-off work left something of an input, and that a kernel of unknown effects reaches.
/// It may be only a workspace.
struct Residue {
  BufferId buffer{};
  Problem refusal;  ///< for the case that it is read
};

/// What the journal leaves open about a region, for replay to settle.
struct Findings {
  std::vector<Carried> carried;
  std::vector<Residue> residues;
  std::vector<std::string> doubts;  ///< the likely causes, should replay differ
  bool marked = true;  ///< otherwise its ports were inferred, and finding more state is no surprise
};

struct Recovered {
  Program program;  ///< it still lists the buffers, kernels and modules that only one-off work used
  Table<RegionId, Findings> findings;
};

/// The program that the journal's regions run. Its kernels should have been analysed. It needs no GPU. Throws
/// Error with ExitCode::kRefused, naming the cause, if a region cannot be replayed faithfully.
Recovered recover_program(journal::Journal journal);

/// Only the regions and their ports, even of a program that would be refused. Ports that have to be inferred
/// need the kernels analysed.
Program list_regions(const journal::Journal& journal);

}  // namespace leapp::recover
