// Programs whose own graphs have conditional nodes. test_control_flow.py says what must follow.
#include <vector>

#include "record/scenario.h"

namespace scenario {
namespace {

using Buffer = CUdeviceptr;

/// Builds a graph, or a body in one, as a chain of nodes.
class Chain {
 public:
  Chain() { must(cuGraphCreate(&graph_, 0)); }
  explicit Chain(CUgraph graph) : graph_(graph) {}

  CUgraphConditionalHandle handle(unsigned initial = 0, unsigned flags = 0) const {
    CUgraphConditionalHandle made = 0;
    must(cuGraphConditionalHandleCreate(&made, graph_, context(), initial, flags));
    return made;
  }

  template <typename... Arguments>
  Chain& launch(const char* kernel, Arguments... arguments) {
    unsigned count = kCount;
    std::array<void*, sizeof...(Arguments) + 1> pointers{&arguments..., &count};
    const CUDA_KERNEL_NODE_PARAMS parameters{function_of(kernel), 1, 1, 1, kCount, 1, 1, 0, pointers.data()};
    CUgraphNode node = nullptr;
    must(cuGraphAddKernelNode(&node, graph_, last_.data(), last_.size(), &parameters));
    last_ = {node};
    return *this;
  }

  std::vector<Chain> conditional(CUgraphConditionalNodeType type, CUgraphConditionalHandle handle,
                                 unsigned bodies = 1) {
    CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
    parameters.conditional = {handle, type, bodies, nullptr, context()};
    CUgraphNode node = nullptr;
    must(cuGraphAddNode(&node, graph_, last_.data(), nullptr, last_.size(), &parameters));
    last_ = {node};
    return {parameters.conditional.phGraph_out, parameters.conditional.phGraph_out + bodies};
  }

  CUgraphExec instantiate() const {
    CUgraphExec executable = nullptr;
    must(cuGraphInstantiate(&executable, graph_, 0));
    return executable;
  }

 private:
  static CUcontext context() {
    CUcontext current = nullptr;
    must(cuCtxGetCurrent(&current));
    return current;
  }

  CUgraph graph_ = nullptr;
  std::vector<CUgraphNode> last_;
};

using Build = void (*)(Chain& graph, Buffer y);

/// Each call copies its input to the output, and launches the graph `kLaunches` times on that.
template <Build kBuild, int kLaunches = 1>
void run_graph(int call) {
  step(next_input(call), [](Buffer x, Buffer y) {
    static CUgraphExec executable = [y] {
      Chain graph;
      kBuild(graph, y);
      return graph.instantiate();
    }();
    launch("scale", x, y, 1.0F);
    for (int repeat = 0; repeat < kLaunches; ++repeat) must(cuGraphLaunch(executable, nullptr));
    return y;
  });
}

void halve_while_large(Chain& graph, Buffer y) {
  const auto large = graph.handle();
  graph.launch("steer", y, large, 1.0F);
  graph.conditional(CU_GRAPH_COND_TYPE_WHILE, large)[0]
      .launch("scale", y, y, 0.5F)
      .launch("steer", y, large, 1.0F);
}

/// Only the handle's default value starts the first trip.
void halve_at_least_once(Chain& graph, Buffer y) {
  const auto large = graph.handle(1, CU_GRAPH_COND_ASSIGN_DEFAULT);
  graph.conditional(CU_GRAPH_COND_TYPE_WHILE, large)[0]
      .launch("scale", y, y, 0.5F)
      .launch("steer", y, large, 1.0F);
}

/// No traced input is that large, and only the body uses its constant.
void add_if_huge(Chain& graph, Buffer y) {
  const auto huge = graph.handle();
  graph.launch("steer", y, huge, 100.0F)
      .conditional(CU_GRAPH_COND_TYPE_IF, huge)[0]
      .launch("accumulate", filled(7), y);
}

void double_or_negate(Chain& graph, Buffer y) {
  const auto large = graph.handle();
  std::vector<Chain> sides =
      graph.launch("steer", y, large, 3.0F).conditional(CU_GRAPH_COND_TYPE_IF, large, 2);
  sides[0].launch("scale", y, y, 2.0F);
  sides[1].launch("scale", y, y, -1.0F);
}

void scale_by_remainder(Chain& graph, Buffer y) {
  const auto remainder = graph.handle(2, CU_GRAPH_COND_ASSIGN_DEFAULT);
  float factor = 1;
  for (Chain& side : graph.launch("steer_by_index", y, remainder, 1.0F)
                         .conditional(CU_GRAPH_COND_TYPE_SWITCH, remainder, 3))
    side.launch("scale", y, y, factor *= 10);
}

void quarter_or_halve(Chain& graph, Buffer y) {
  const auto large = graph.handle();
  Chain body = graph.launch("steer", y, large, 1.0F).conditional(CU_GRAPH_COND_TYPE_WHILE, large)[0];
  const auto larger = body.handle();
  std::vector<Chain> sides =
      body.launch("steer", y, larger, 3.0F).conditional(CU_GRAPH_COND_TYPE_IF, larger, 2);
  sides[0].launch("scale", y, y, 0.25F);
  sides[1].launch("scale", y, y, 0.5F);
  body.launch("steer", y, large, 1.0F);
}

void steer_a_stranger(Chain& graph, Buffer y) {
  const auto large = graph.handle();
  graph.launch("steer", y, large, 100.0F);
  graph.conditional(CU_GRAPH_COND_TYPE_IF, large)[0].launch("steer", y, large + 1, 1.0F);
}

}  // namespace

Scenarios conditional_nodes() {
  return {{"graph_while", run_graph<halve_while_large>},
          {"graph_do_while", run_graph<halve_at_least_once, 2>},
          {"graph_if", run_graph<add_if_huge>},
          {"graph_if_else", run_graph<double_or_negate>},
          {"graph_switch", run_graph<scale_by_remainder>},
          {"graph_nested", run_graph<quarter_or_halve>},
          {"graph_unknown_handle", run_graph<steer_a_stranger>}};
}

}  // namespace scenario
