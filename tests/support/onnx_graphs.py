"""Edits exported models as a user would who builds a larger graph around one."""

from onnx import helper


def surround(model, input_name, output_name):
    """Puts ordinary nodes on both sides: the model is given `-negated`, and `doubled` is twice its output."""
    graph = model.graph
    for values, name, new_name in (
        (graph.input, input_name, "negated"),
        (graph.output, output_name, "doubled"),
    ):
        (value,) = (value for value in values if value.name == name)
        graph.value_info.append(value)
        value.name = new_name
    graph.node.insert(0, helper.make_node("Neg", ["negated"], [input_name]))
    graph.node.append(helper.make_node("Add", [output_name, output_name], ["doubled"]))
    return model
