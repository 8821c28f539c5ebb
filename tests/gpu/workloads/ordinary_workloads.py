"""Public models as their libraries build them, with random weights, at a batch of one."""

import functools


def _cuda(model):
    return model.cuda().eval()


def _calibrated(model, torch):
    """Without statistics in its batch normalisations, a new model lets the image fade to nothing."""
    model.eval()
    norms = [each for each in model.modules() if isinstance(each, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.train().momentum = 1.0
    if norms:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # so that every process gets the same bits
        with torch.no_grad():
            model(torch.randn(2, 3, 224, 224))
        torch.set_num_threads(threads)
    return model


def _image(torch, size=224):
    return [lambda: torch.randn(1, 3, size, size, device="cuda")]


def from_torchvision(name, torch):
    import torchvision

    model = _cuda(_calibrated(getattr(torchvision.models, name)(), torch))
    return (lambda image: [model(image)]), _image(torch)


def from_timm(name, torch):
    import timm

    model = _cuda(_calibrated(timm.create_model(name), torch))
    return (lambda image: [model(image)]), _image(torch)


def from_transformers(kind, config, torch, **settings):
    import transformers

    model = _cuda(getattr(transformers, kind)(getattr(transformers, config)(**settings)))
    return (lambda ids: [model(ids).last_hidden_state]), [
        lambda: torch.randint(0, 1000, (1, 64), device="cuda")
    ]


BUILDERS = {
    **{
        name: functools.partial(from_torchvision, name)
        for name in (
            "mobilenet_v3_small",
            "efficientnet_b0",
            "convnext_tiny",
            "densenet121",
            "shufflenet_v2_x1_0",
            "swin_t",
        )
    },
    **{
        name: functools.partial(from_timm, name)
        for name in ("vit_tiny_patch16_224", "mobilevit_xxs", "regnety_004")
    },
    "distilbert": functools.partial(from_transformers, "DistilBertModel", "DistilBertConfig"),
    "gpt2": functools.partial(from_transformers, "GPT2Model", "GPT2Config", n_layer=6, use_cache=False),
    "t5_encoder": functools.partial(from_transformers, "T5EncoderModel", "T5Config"),
}
