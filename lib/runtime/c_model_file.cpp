// The functions of <leapp/runtime.h> that read a model's file without a GPU. No exception leaves this file.

#include <leapp/runtime.h>

#include "container/model_nodes.h"
#include "runtime/c_errors.h"

struct leapp_model_file {
  leapp::ModelGraph graph;
};

using namespace leapp;

leapp_status leapp_model_file_open(const char* path, leapp_model_file** file) {
  return guarded([&] {
    *required(file, "file") = nullptr;
    *file = new leapp_model_file{read_model_graph(required(path, "path"))};
  });
}

void leapp_model_file_close(leapp_model_file* file) { delete file; }

const char* leapp_model_file_graph(const leapp_model_file* file) {
  return file == nullptr ? nullptr : file->graph.json.c_str();
}

const void* leapp_model_file_bundle(const leapp_model_file* file, size_t index, size_t* size_bytes) {
  const bool exists = file != nullptr && index < file->graph.nodes.size();
  const ByteSpan bundle = exists ? file->graph.nodes[index].bundle.bytes : ByteSpan{};
  if (size_bytes != nullptr) *size_bytes = bundle.size();
  return bundle.data();
}
