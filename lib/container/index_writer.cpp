#include <map>
#include <nlohmann/json.hpp>

#include "container/features.h"
#include "container/index.h"
#include "program/traversal.h"

namespace leapp {
namespace {

using Json = nlohmann::json;

/// File names and notes may hold any bytes. The names that matter were checked to be UTF-8.
std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

template <typename Items, typename Encode>
Json array_of(const Items& items, Encode encode) {
  Json result = Json::array();
  for (const auto& item : items) result.push_back(encode(item));
  return result;
}

Json encode_ranges(const std::vector<ByteRange>& ranges) {
  return array_of(ranges,
                  [](const ByteRange& range) { return Json::array({range.offset, range.size_bytes}); });
}

Json encode_access(const Access& access) {
  const auto roots = [](const Roots& each) { return Json{{"words", each.words}, {"globals", each.globals}}; };
  return {{"direct", roots(access.direct)}, {"indirect", roots(access.indirect)}};
}

Json encode_description(const Kernel& kernel) {
  const Effects& effects = kernel.effects;
  Json json{{"module", kernel.module},
            {"symbol", kernel.symbol},
            {"parameters", encode_ranges(kernel.parameters)},
            {"effects",
             {{"unknown_because", effects.unknown_because},
              {"reads", encode_access(effects.reads)},
              {"writes", encode_access(effects.writes)},
              {"loaded", encode_ranges(effects.loaded)},
              {"adds_floats_atomically", effects.adds_floats_atomically},
              {"polls", effects.polls},
              {"unsupported", effects.unsupported}}}};
  if (effects.uses_atomics) json["effects"]["uses_atomics"] = true;
  if (kernel.waits_first) json["waits_first"] = true;
  if (kernel.waits_if_compiled) json["waits_if_compiled"] = true;
  return json;
}

Json encode_address(const Address& address) { return Json::array({address.buffer, address.offset_bytes}); }

Json encode_relocation(const Relocation& relocation) {
  return Json::array({relocation.at, relocation.target.buffer, relocation.target.offset_bytes});
}

Json encode_scalar(const Scalar& scalar) {
  const ScalarRule& rule = scalar.rule;
  Json json{{"source", encode_address(scalar.source)},
            {"stored", name_of(rule.stored)},
            {"result", name_of(rule.result)},
            {"step", rule.step},
            {"steps", rule.steps},
            {"modulus", rule.modulus}};
  if (scalar.step_source) json["step_source"] = encode_address(*scalar.step_source);
  return json;
}

Json encode_assign(const Assign& assign) {
  return {{"value", encode_scalar(assign.value)}, {"target", encode_address(assign.target)}};
}

/// Rare attributes are left out at their defaults, since launches make up most of an index.
Json encode_launch(const Launch& launch) {
  const LaunchShape& shape = launch.shape;
  const LaunchShape usual;
  Json json{{"kernel", launch.kernel},
            {"grid", shape.grid},
            {"block", shape.block},
            {"parameter_bytes", launch.parameters.size()},
            {"relocations", array_of(launch.relocations, encode_relocation)}};
  if (shape.shared_bytes != usual.shared_bytes) json["shared_bytes"] = shape.shared_bytes;
  if (shape.cluster != usual.cluster) json["cluster"] = shape.cluster;
  if (shape.preferred_cluster != usual.preferred_cluster) json["preferred_cluster"] = shape.preferred_cluster;
  if (shape.cluster_policy != usual.cluster_policy) json["cluster_policy"] = shape.cluster_policy;
  if (shape.shared_carveout != usual.shared_carveout) json["shared_carveout"] = shape.shared_carveout;
  if (shape.cooperative) json["cooperative"] = true;
  if (shape.programmatic) json["programmatic"] = true;
  if (!launch.only_read.empty()) json["only_read"] = launch.only_read;
  for (const Binding& binding : launch.bindings)
    json["bindings"].push_back({{"at", binding.at}, {"value", encode_scalar(binding.value)}});
  return json;
}

Json encode_loops(const Pattern& pattern) {
  return array_of(pattern.loops, [](const Loop& loop) {
    return Json::array({loop.count, loop.source_stride_bytes, loop.target_stride_bytes});
  });
}

Json encode_copy(const Copy& copy) {
  return {{"source", encode_address(copy.source)},
          {"target", encode_address(copy.target)},
          {"run_bytes", copy.pattern.run_bytes},
          {"loops", encode_loops(copy.pattern)}};
}

Json encode_fill(const Fill& fill) {
  return {{"target", encode_address(fill.target)},
          {"value", fill.value},
          {"element_bytes", fill.element_bytes},
          {"columns", fill.columns},
          {"rows", fill.rows},
          {"pitch_bytes", fill.pitch_bytes}};
}

Json encode_flag(const Flag& flag) {
  return {{"address", encode_address(flag.address)}, {"size_bytes", flag.size_bytes}};
}

/// `json` is that of `item`, which is an operation or a buffer.
template <typename Item, typename Encode>
void put_origin(Json& json, const Item& item, Encode encode_eager) {
  if (item.origin == usual_origin(item)) return;
  json["origin"] = {{"eager", array_of(item.origin.eager, encode_eager)}, {"added_by", item.origin.added_by}};
}

Json encode_port(const Port& port) {
  Json json{{"name", port.name},
            {"role", kPortRoleNames.at(static_cast<size_t>(port.role))},
            {"dtype", name_of(port.type.dtype)},
            {"shape", port.type.shape},
            {"pruned", port.pruned},
            {"origin", kPortOriginNames.at(static_cast<size_t>(port.origin))}};
  if (!port.pruned) json["buffer"] = port.buffer;
  if (!port.pruned && port.role == PortRole::kState) json["next"] = port.next;
  if (!port.meaning.kind.empty()) json["kind"] = port.meaning.kind;
  if (!port.meaning.element_names.empty()) json["element_names"] = port.meaning.element_names;
  if (!port.meaning.attributes.empty()) json["attributes"] = port.meaning.attributes;
  if (port.rtol) json["rtol"] = *port.rtol;
  if (port.atol) json["atol"] = *port.atol;
  if (port.spread) json["spread"] = {{"dtype", name_of(port.spread->dtype)}, {"size", port.spread->size}};
  if (port.shown_by) json["shown_by"] = *port.shown_by;
  if (port.generator) {
    json["generator"] = {{"name", port.generator->name}, {"default", port.generator->is_default}};
    if (port.generator->lead) json["generator"]["lead"] = *port.generator->lead;
  }
  return json;
}

Json encode_removed(const RemovedOperation& removed) {
  return {{"number", removed.number}, {"name", removed.name}, {"after", removed.after}};
}

Json encode_removed_region(const RemovedRegion& region) {
  return {{"name", region.name},
          {"ports", array_of(region.ports, encode_port)},
          {"removed", array_of(region.removed, encode_removed)}};
}

Json encode_edge(const Edge& edge) {
  return {{"from", Json::array({edge.from.region, edge.from.port})},
          {"to", Json::array({edge.to.region, edge.to.port})}};
}

/// Parameter blocks are mostly zeros and repeat each other, so together they compress well.
Blob joined_parameters(const Region& region) {
  Bytes joined;
  for_each_operand<Bytes>(region,
                          [&](const Bytes& each) { joined.insert(joined.end(), each.begin(), each.end()); });
  return Blob{std::move(joined)};
}

/// Encodes the parts that hold blobs, and numbers those in the order of their first use.
class IndexWriter {
 public:
  EncodedIndex encode(const Program& program, const std::optional<ModelIdentity>& model) {
    Json json{
        {"target",
         {{"architecture", program.target.architecture},
          {"driver_version", program.target.driver_version},
          {"device_name", program.target.device_name}}},
        {"modules", array_of(program.modules, [&](const Module& each) { return encode_module(each); })},
        {"kernels", array_of(program.kernels, [&](const Kernel& each) { return encode_kernel(each); })}};
    json["requires"] = array_of(required_features(program), [](const Feature& feature) {
      return Json{{"feature", feature.name}, {"release", feature.release}};
    });
    if (model) {
      json["model"] = {{"hash", to_hex(model->hash)}, {"region_count", model->region_count}};
      if (!model->edges.empty()) json["model"]["edges"] = array_of(model->edges, encode_edge);
      json["region"] = encode_region(program.regions.front());
    } else {
      json["regions"] = array_of(program.regions, [&](const Region& region) {
        Json encoded = encode_region(region);
        encoded["cases"] = array_of(region.cases, [&](const Case& each) { return encode_case(each); });
        put_blob(encoded, "observations", region.observations);
        if (!region.removed.empty()) encoded["removed"] = array_of(region.removed, encode_removed);
        return encoded;
      });
      json["edges"] = array_of(program.edges, encode_edge);
      if (!program.removed_regions.empty()) {
        json["removed_regions"] = array_of(program.removed_regions, encode_removed_region);
      }
    }
    json["blobs"] = array_of(blobs_, [](const Blob& blob) {
      return Json{{"size_bytes", blob.size()}, {"digest", to_hex(blob.digest())}};
    });
    return {text_of(json), std::move(blobs_)};
  }

 private:
  /// A tree of JSON takes ten times the memory of its text. So each item of a long list becomes text at once,
  /// and the tree holds only the number of the list's text.
  template <typename Items, typename Encode>
  Json long_array_of(const Items& items, Encode encode) {
    std::string text = "[";
    for (const auto& item : items) text += (text.size() == 1 ? "" : ",") + text_of(encode(item));
    lists_.push_back(std::move(text += ']'));
    return {{"list", lists_.size() - 1}};
  }

  /// A string's own quotes are escaped, so no string can look like the start of a list's number.
  std::string text_of(const Json& json) {
    constexpr std::string_view kStart = R"({"list":)";
    std::string text = dump(json);
    for (size_t at = text.find(kStart); at != std::string::npos; at = text.find(kStart, at)) {
      const std::string list = std::move(lists_.at(std::strtoul(&text[at + kStart.size()], nullptr, 10)));
      text.replace(at, text.find('}', at) + 1 - at, list);
      at += list.size();
    }
    return text;
  }

  void put_blob(Json& object, const char* key, const Blob& blob) {
    if (blob.empty()) return;
    const auto [found, added] = numbers_.emplace(blob.digest(), blobs_.size());
    if (added) blobs_.push_back(blob);
    object[key] = found->second;
  }

  Json encode_module(const Module& module) {
    Json json{{"origin", module.library}, {"vendor", module.vendor}};
    put_blob(json, "cubin", module.cubin);
    put_blob(json, "ptx", module.ptx);
    return json;
  }

  Json encode_kernel(const Kernel& kernel) {
    Json json = encode_description(kernel);
    for (const Specialisation& copy : kernel.specialisations) {
      const auto argument = [](const ConstantArgument& each) {
        return Json::array({each.range.offset, each.range.size_bytes, each.bits});
      };
      Json encoded{{"grid", copy.grid},
                   {"block", copy.block},
                   {"arguments", array_of(copy.arguments, argument)},
                   {"waits_first", copy.waits_first}};
      put_blob(encoded, "cubin", copy.cubin);
      json["specialisations"].push_back(std::move(encoded));
    }
    return json;
  }

  Json encode_buffer(const Buffer& buffer) {
    Json json{{"number", buffer.number},
              {"kind", kBufferKindNames.at(static_cast<size_t>(buffer.kind))},
              {"size_bytes", buffer.size_bytes}};
    put_blob(json, "initial", buffer.initial);
    if (!buffer.name.empty()) json["name"] = buffer.name;
    if (buffer.separable) json["separable"] = true;
    if (!buffer.restarts.empty()) json["restarts"] = buffer.restarts;
    if (buffer.offset_bytes) json["offset_bytes"] = *buffer.offset_bytes;
    if (!buffer.relocations.empty()) json["relocations"] = array_of(buffer.relocations, encode_relocation);
    if (buffer.global)
      json["global"] = {{"module", buffer.global->module}, {"symbol", buffer.global->symbol}};
    put_origin(json, buffer,
               [](const EagerBuffer& span) { return Json::array({span.number, span.begin, span.end}); });
    return json;
  }

  Json encode_case(const Case& recorded) {
    return {{"call", recorded.call}, {"values", array_of(recorded.values, [&](const PortValues& values) {
                                        Json json = Json::object();
                                        put_blob(json, "before", values.before);
                                        put_blob(json, "after", values.after);
                                        return json;
                                      })}};
  }

  Json encode_guard(const Guard& guard) {
    Json json{{"source", encode_address(guard.source)},
              {"run_bytes", guard.pattern.run_bytes},
              {"loops", encode_loops(guard.pattern)},
              {"description", guard.description},
              {"lowered", guard.lowered}};
    put_blob(json, "expected", guard.expected);
    return json;
  }

  Json encode_while(const While& loop) {
    Json json{{"flag", encode_flag(loop.flag)}, {"until", loop.until}, {"body", encode_block(loop.body)}};
    if (loop.limit)
      json["limit"] = {{"counter", encode_address(loop.limit->counter)},
                       {"most_trips", loop.limit->most_trips}};
    return json;
  }

  Json encode_branch(const Branch& branch) {
    return {{"flag", encode_flag(branch.flag)},
            {"by_index", branch.by_index},
            {"sides", array_of(branch.sides, [&](const Block& side) { return encode_block(side); })}};
  }

  Json encode_operation(const Operation& operation) {
    Json json{{"number", operation.number},
              {"reads", operation.reads},
              {"writes", operation.writes},
              {"after", operation.after}};
    if (!operation.label.empty()) json["label"] = operation.label;
    put_origin(json, operation, std::identity{});
    json[kind_name(operation.action)] =
        std::visit(Overloaded{[](const Launch& launch) { return encode_launch(launch); },
                              [](const Copy& copy) { return encode_copy(copy); },
                              [](const Fill& fill) { return encode_fill(fill); },
                              [](const Assign& assign) { return encode_assign(assign); },
                              [&](const Guard& guard) { return encode_guard(guard); },
                              [&](const While& loop) { return encode_while(loop); },
                              [&](const Branch& branch) { return encode_branch(branch); }},
                   operation.action);
    return json;
  }

  Json encode_block(const Block& block) {
    return {{"operations",
             long_array_of(block.operations, [&](const Operation& each) { return encode_operation(each); })}};
  }

  Json encode_region(const Region& region) {
    Json json = Json::object();
    json["name"] = region.name;
    put_blob(json, "parameters", joined_parameters(region));
    json["buffers"] = long_array_of(region.buffers, [&](const Buffer& each) { return encode_buffer(each); });
    json["ports"] = array_of(region.ports, encode_port);
    json["load"] = encode_block(region.load);
    json["call"] = encode_block(region.call);
    json["notes"] = array_of(
        region.notes, [](const Note& note) { return Json{{"warning", note.warning}, {"text", note.text}}; });
    if (region.script_configs) json["script_configs"] = *region.script_configs;
    return json;
  }

  std::map<Digest, size_t> numbers_;
  std::vector<Blob> blobs_;
  std::vector<std::string> lists_;
};

}  // namespace

EncodedIndex encode_index(const Program& program, const std::optional<ModelIdentity>& model) {
  return IndexWriter{}.encode(program, model);
}

std::string encode_problem(const Problem& problem) {
  return dump({{"code", problem.code},
               {"summary", problem.summary},
               {"cause", problem.cause},
               {"remedy", problem.remedy}});
}

}  // namespace leapp
