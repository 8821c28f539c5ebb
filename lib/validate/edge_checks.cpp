#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "container/cases_file.h"
#include "program/names.h"
#include "program/pipeline.h"
#include "validate/static_checks.h"

namespace leapp {
namespace {

Error broken(const Program& program, const Edge& edge, std::string cause) {
  return Error{{.code = ExitCode::kDiffers,
                .summary = formatted("the edge from '{}' to '{}' differs from eager",
                                     full_name(program, edge.from), full_name(program, edge.to)),
                .cause = std::move(cause),
                .remedy = "export the pipeline again, and keep its files together as they were written"}};
}

void check_edge(const Program& program, const Edge& edge) {
  const std::vector<Case>& sent = program.regions[edge.from.region].cases;
  const std::vector<Case>& received = program.regions[edge.to.region].cases;
  if (!std::ranges::equal(sent, received, {}, &Case::call, &Case::call))
    throw broken(program, edge, "the cases of its two regions are not of the same calls");
  for (size_t index = 0; index < received.size(); ++index) {
    const Blob& value = received[index].values[edge.to.port].before;
    if (is_feedback(edge) && index == 0) {
      if (value == initial_value(program, edge.to)) continue;
      throw broken(program, edge, "its initial value is not what the input held in the first case");
    }
    const Case& feeding = sent[is_feedback(edge) ? index - 1 : index];
    const bool adjoins = feeding.call + 1 >= received[index].call;
    if (adjoins && value != feeding.values[edge.from.port].after)
      throw broken(program, edge, formatted("in case {} the input is not what the output was", index));
  }
}

}  // namespace

std::string check_edge_values(const Program& program) {
  for (const Edge& edge : program.edges) check_edge(program, edge);
  return formatted("{} carried what the cases hold", counted(program.edges.size(), "edge"));
}

}  // namespace leapp
