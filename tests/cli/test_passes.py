"""Export's passes, as the command line shows and switches them."""


def export(leapp, *words, **options):
    return leapp.json("export-onnx", "t.leapp", "-o", "m.onnx", *words, **options)


def test_passes_are_switched_off_by_name(leapp, policy):
    assert all(each["enabled"] for each in export(leapp)["passes"])
    passes = export(leapp, "--disable", "slim,guards")["passes"]
    assert {each["name"] for each in passes if not each["enabled"]} == {"slim", "guards"}
    assert "export pass 'slim': switched off" in leapp("inspect", "m.onnx").text
    passes = export(leapp, "--disable", "all")["passes"]
    assert [each for each in passes if each["enabled"] or each["changes"]] == []
    leapp("validate", "m.onnx", "--exact")


def test_an_unknown_pass_is_refused_with_the_known_ones(leapp, policy, listing):
    before = listing()
    error = export(leapp, "--disable", "slim,fast", code=2)["error"]
    assert error["summary"] == "cannot switch off 'fast'"
    assert "guards" in error["remedy"]
    assert listing() == before
