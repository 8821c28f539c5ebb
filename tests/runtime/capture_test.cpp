// A call that joins a graph which its caller is capturing.

#include "runtime/harness.h"
#include "support/problem.h"

namespace leapp {
namespace {

struct Capturing {
  void begin() const {
    REQUIRE(cuStreamBeginCapture(stream.get(), CU_STREAM_CAPTURE_MODE_GLOBAL) == CUDA_SUCCESS);
  }

  ExecutableGraph end() const {
    CUgraph captured = nullptr;
    REQUIRE(cuStreamEndCapture(stream.get(), &captured) == CUDA_SUCCESS);
    const Graph graph{captured};
    CUgraphExec executable = nullptr;
    REQUIRE(cuGraphInstantiate(&executable, captured, 0) == CUDA_SUCCESS);
    return ExecutableGraph{executable};
  }

  Context context{find_device(0)};
  CurrentContext current{context};
  Stream stream = make_stream();
  Memory x{Place::kDevice, 1};
  Memory y{Place::kPinned};
};

TEST_CASE_FIXTURE(Capturing, "a bound argument is right in each launch of a graph that nobody uploads") {
  KernelBuilder builder;
  const BufferId input = builder.input("x");
  const BufferId count = builder.state("count", {Dtype::kInt64, {1}}, blob_of(std::vector<int64_t>{3}));
  Operation& scaling = builder.region().call.operations[builder.scale(input, builder.output("y"), 0)];
  std::get<Launch>(scaling.action).bindings = {{16, {{count}, {.result = Dtype::kFloat32}}}};
  scaling.reads.push_back(count);
  builder.add(make_operation(Assign{{{count}, {.step = 2, .steps = 1}}, {count}}));
  Session session{load_model(builder.build())};
  begin();
  run(session, x, y, stream.get());
  const ExecutableGraph graph = end();
  for (const float expected : {3.0F, 5.0F, 7.0F}) {
    REQUIRE(cuGraphLaunch(graph.get(), stream.get()) == CUDA_SUCCESS);
    session.wait();
    CHECK(y.get() == Floats(4, expected));
  }
}

TEST_CASE_FIXTURE(Capturing, "captured calls run with each launch, in order with the session's other work") {
  Memory source{Place::kDevice, 10};
  begin();
  Session session{load_model(running_total().build())};
  REQUIRE(cuMemcpyAsync(address_of(x.data()), address_of(source.data()), 16, stream.get()) == CUDA_SUCCESS);
  run(session, x, y, stream.get());
  run(session, x, y, stream.get());
  const ExecutableGraph graph = end();
  CHECK(state_of(session) == Floats(4, 100));

  Memory one{Place::kDevice, 1};
  Memory last{Place::kDevice};
  for (int round = 0; round < 2; ++round) {
    run(session, one, last, session.stream());
    REQUIRE(cuGraphLaunch(graph.get(), stream.get()) == CUDA_SUCCESS);
    run(session, one, last, session.stream());
  }
  session.wait();
  CHECK(y.get() == Floats(4, 2 * 143));
  CHECK(last.get() == Floats(4, 2 * 144));
}

TEST_CASE_FIXTURE(Capturing,
                  "calls on two branches of one capture run in the order in which they were made") {
  Session session{load_model(running_total().build())};
  Memory second{Place::kDevice};
  begin();
  run(session, x, y, stream.get());
  REQUIRE(cuStreamUpdateCaptureDependencies(stream.get(), nullptr, nullptr, 0,
                                            CU_STREAM_SET_CAPTURE_DEPENDENCIES) == CUDA_SUCCESS);
  run(session, x, second, stream.get());
  REQUIRE(cuGraphLaunch(end().get(), stream.get()) == CUDA_SUCCESS);
  session.wait();
  CHECK(std::vector{y.get(), second.get()} == std::vector{Floats(4, 202), Floats(4, 204)});
}

TEST_CASE_FIXTURE(Capturing, "a captured loop takes as many trips as each launch needs") {
  Session session{load_model(shrinking_loop(0.5).build())};
  begin();
  run(session, x, y, stream.get());
  const ExecutableGraph graph = end();
  for (const auto& [start, result] : {std::pair{12.0F, 0.75F}, {0.25F, 0.25F}, {5.0F, 0.625F}}) {
    Memory source{Place::kDevice, start};
    REQUIRE(cuMemcpyAsync(address_of(x.data()), address_of(source.data()), 16, stream.get()) == CUDA_SUCCESS);
    REQUIRE(cuGraphLaunch(graph.get(), stream.get()) == CUDA_SUCCESS);
    session.wait();
    CHECK(y.get() == Floats(4, result));
  }
}

TEST_CASE_FIXTURE(Capturing, "without events, a call can be the body of a conditional node") {
  Session session{load_model(running_total().build())};
  session.set_capture_events(false);
  const Graph graph = make_graph();
  CUgraphNode node = nullptr;
  CUgraphNodeParams branch{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
  branch.conditional = {.type = CU_GRAPH_COND_TYPE_IF, .size = 1, .ctx = context.get()};
  REQUIRE(cuGraphConditionalHandleCreate(&branch.conditional.handle, graph.get(), context.get(), 1,
                                         CU_GRAPH_COND_ASSIGN_DEFAULT) == CUDA_SUCCESS);
  REQUIRE(cuGraphAddNode(&node, graph.get(), nullptr, nullptr, 0, &branch) == CUDA_SUCCESS);
  CUgraph body = branch.conditional.phGraph_out[0];
  REQUIRE(cuStreamBeginCaptureToGraph(stream.get(), body, nullptr, nullptr, 0,
                                      CU_STREAM_CAPTURE_MODE_GLOBAL) == CUDA_SUCCESS);
  run(session, x, y, stream.get());
  run(session, x, y, stream.get());
  REQUIRE(cuStreamEndCapture(stream.get(), &body) == CUDA_SUCCESS);
  CUgraphExec executable = nullptr;
  REQUIRE(cuGraphInstantiate(&executable, graph.get(), 0) == CUDA_SUCCESS);
  const ExecutableGraph owned{executable};
  session.wait();
  REQUIRE(cuGraphLaunch(executable, stream.get()) == CUDA_SUCCESS);
  REQUIRE(cuStreamSynchronize(stream.get()) == CUDA_SUCCESS);
  CHECK(y.get() == Floats(4, 204));
}

TEST_CASE_FIXTURE(Capturing, "a graph's allocations are looked up behind a programmatic edge") {
  Session session{load_model(running_total().build())};
  Memory pageable{Place::kPageable};
  begin();
  stand_in_use_programmatic_edges(stream.get());
  check_fails(ExitCode::kBadInput, "'x' is in pageable memory",
              [&] { run(session, pageable, y, stream.get()); });
  end();
}

TEST_CASE_FIXTURE(Capturing, "state is copied and reset while another stream is being captured") {
  KernelBuilder builder = running_total();
  builder.persistent("large", blob_of(Floats(4096, 1)));  // so that a reset waits for its staging
  Session session{load_model(builder.build())};
  begin();
  const Floats sevens(4, 7);
  session.set_state(0, std::as_bytes(std::span{sevens}), session.stream());
  CHECK(state_of(session) == sevens);
  for (int round = 0; round < 2; ++round) session.reset(session.stream());
  CHECK(state_of(session) == Floats(4, 100));
  end();
}

TEST_CASE_FIXTURE(Capturing, "what needs the host is refused, and the capture goes on") {
  Session session{load_model(running_total().build())};
  Memory pageable{Place::kPageable};
  begin();
  {
    Session guarded{load_model(guarded_total().build())};
    check_fails(ExitCode::kBadInput, "the model has guards", [&] { run(guarded, x, y, stream.get()); });
  }
  check_fails(ExitCode::kBadInput, "'x' is in pageable memory",
              [&] { run(session, pageable, y, stream.get()); });
  check_fails(ExitCode::kBadInput, "'y' is in pageable memory",
              [&] { run(session, x, pageable, stream.get()); });
  check_fails(ExitCode::kBadInput, "only calls can be", [&] { session.reset(stream.get()); });
  run(session, x, y, stream.get());
  REQUIRE(cuGraphLaunch(end().get(), stream.get()) == CUDA_SUCCESS);
  CHECK(state_of(session) == Floats(4, 101));
}

}  // namespace
}  // namespace leapp
