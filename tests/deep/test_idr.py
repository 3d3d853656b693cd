import numpy as np
import pytest
import torch
from support import pooling_graph

from nirvis import Crop, NirvisError, Sample
from nirvis.arrays import unit
from nirvis.deep.backbone import Backbone, seeded, untrained_light_cnn
from nirvis.deep.frozen import FrozenFeatures
from nirvis.deep.idr import IdrHead, IdrTask
from nirvis.deep.rounds import train_in_rounds
from nirvis.deep.trainer import Schedule, Trainer
from nirvis.deep.warm_start import warm_w
from nirvis.models import OnnxEncoder
from nirvis.networks import surgery
from nirvis.networks.weights import Preprocessing
from nirvis.recipes.spectrum import legibility

LABELS = np.arange(24) % 6
POOLS = [np.arange(12), np.arange(12, 24)]


def task_on(inputs, head, backbone=None):
    return IdrTask(head, backbone, view=lambda index, _: inputs[index], labels=LABELS, pools=POOLS)


def test_gradients_are_those_of_equations_5_and_6():
    head = IdrHead(40, 8, 6, orthogonality=0.7).double()
    with seeded(0):
        x, labels = torch.randn(24, 40, dtype=torch.double), torch.tensor(LABELS)
    w, p = head.w, dict(enumerate(head.p))

    def softmax(spectrum, rows):
        features = [torch.max(*(x[rows] @ matrix).chunk(2, 1)) for matrix in (w, p[spectrum])]
        logits = features[0] @ head.shared_classes + features[1] @ head.unique_classes[spectrum]
        return -logits.log_softmax(1)[range(12), labels[rows]].mean()

    plain = torch.autograd.grad(softmax(0, slice(12)) + softmax(1, slice(12, 24)), [w, *p.values()])
    printed_lambda = 2 * 0.7  # The paper's gradient leaves out the square's factor of two.
    expected = [plain[0] + sum(printed_lambda * m @ m.T @ w for m in p.values())]
    expected += [
        own + printed_lambda * w @ w.T @ m for own, m in zip(plain[1:], p.values(), strict=True)
    ]
    torch.testing.assert_close(
        list(torch.autograd.grad(head(x, labels), [w, *p.values()])), expected
    )


def test_the_matrices_start_as_in_equation_10():
    head = IdrHead(400, 64, 6)
    for matrix in (head.w, *head.p):
        assert matrix.shape == (400, 64) and 0.0499 < matrix.abs().max() <= 1 / 20
        assert matrix.detach().std() == pytest.approx(1 / 20 / 3**0.5, rel=0.02)


def test_each_half_step_changes_only_its_own_parameters():
    backbone = Backbone(untrained_light_cnn("lightcnn-9", 1 / 16, 0))
    task = task_on(
        np.random.default_rng(0).integers(0, 256, (24, 128, 128), np.uint8),
        IdrHead(512, 8, 6),
        backbone,
    )
    trainer = Trainer(task, Schedule(10, 2, 1e-2, 0))
    theta = {name for name, _ in task.named_parameters() if ".features." in name}
    head = {name for name, _ in task.named_parameters() if name.startswith("head.")}
    for phase, own in [(0, theta), (1, head), (0, theta)]:  # Again, now that there is momentum.
        before = {name: value.clone() for name, value in task.named_parameters()}
        trainer.update(phase, trainer.batch(0), 0)
        assert {
            name for name, value in task.named_parameters() if not value.equal(before[name])
        } == own


def test_the_penalty_makes_the_subspaces_orthogonal():
    rng = np.random.default_rng(0)
    features = np.float32(rng.normal(size=(6, 64))[LABELS] + rng.normal(size=(24, 64)))
    heads = [IdrHead(64, 8, 6, orthogonality=weight) for weight in (0, 0.1)]
    for head in heads:
        losses = Trainer(task_on(features, head), Schedule(200, 8, 1e-2, 1e-4)).run()
        assert losses[-1] < losses[0] / 10
    assert heads[1].overlap() < heads[0].overlap() / 20


@pytest.mark.parametrize("use_maxout", [True, False])
def test_the_onnx_model_agrees_with_pytorch(use_maxout):
    start, head = (
        untrained_light_cnn("lightcnn-29v2", 1 / 16, 0),
        IdrHead(512, 16, 6, use_maxout=use_maxout),
    )
    graph = surgery.with_projection(
        surgery.body_and_head(start.model())[0], head.w.detach().numpy(), use_maxout
    )
    pixels, backbone = (
        np.random.default_rng(0).integers(0, 256, (128, 128), np.uint8),
        Backbone(start),
    )
    expected = head.project(backbone.features(backbone.batch_of([pixels])).flatten(1), head.w)[
        0
    ].detach()
    assert len(expected) == (8 if use_maxout else 16)
    found = OnnxEncoder(graph, start.preprocessing).encode(Crop(pixels, None, (0, 0, 0, 0), False))
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)


def test_a_loss_that_is_not_finite_stops_training():
    with pytest.raises(NirvisError, match="step 1: the loss is nan"):
        Trainer(
            task_on(np.full((24, 64), np.nan, np.float32), IdrHead(64, 8, 6)),
            Schedule(5, 2, 1e-3, 0),
        ).run()


def test_the_warm_start_keeps_the_backbones_geometry_on_other_pictures():
    """Forty views can't teach 588 weights a column. The head's own slope has to."""
    rng, network = np.random.default_rng(0), OnnxEncoder(pooling_graph(), Preprocessing())
    crops = {
        Sample(pixels, n, "vis"): Crop(pixels, None, (0, 0, 0, 0), True)
        for n, pixels in enumerate(rng.integers(0, 256, (60, 112, 112, 3), np.uint8))
    }
    frozen = FrozenFeatures(network, lambda pixels, _: pixels, 0)
    maps = frozen.of(crops, 1)[:, 0]
    x, embeddings = maps.reshape(60, -1), frozen.embeddings(maps)
    np.testing.assert_allclose(embeddings, network.encode_many(list(crops.values())), atol=1e-3)
    w = warm_w(x[:40], embeddings[:40], frozen.slope(maps), np.arange(40), 64)
    found, expected = unit(x[40:] @ w), unit(embeddings[40:])
    assert abs(found @ found.T - expected @ expected.T).mean() < 0.03


@pytest.mark.parametrize(
    ("errors", "rounds"), [([0.5, 0.3, 0.2, 0.3, 0.4], 1), ([0.1, 0.2, 0.3], 0)]
)
def test_rounds_end_at_the_weights_with_the_lowest_error(errors, rounds, tmp_path):
    features = np.random.default_rng(0).normal(size=(24, 64)).astype(np.float32)
    task, seen = task_on(features, IdrHead(64, 8, 6)), []

    def error():
        seen.append(task.head.w.detach().cpu().clone())
        return errors[len(seen) - 1]

    assert train_in_rounds(task, Schedule(5, 4, 1e-2, 0), 8, error, tmp_path / "a") == 5 * rounds
    torch.testing.assert_close(task.head.w.detach().cpu(), seen[np.argmin(errors)])
    assert len(seen) == len(errors) and not list(tmp_path.glob("*.checkpoint"))


def test_legibility_tells_vectors_that_show_the_modality_from_those_that_do_not():
    samples = [Sample(b"", n // 8, "vis" if n % 4 == 0 else "nir") for n in range(800)]
    noise = np.random.default_rng(0).normal(size=(800, 16))
    hidden = legibility(samples, noise)
    shown = legibility(samples, noise + [[3 * (s.modality == "vis")] for s in samples])
    assert hidden.accuracy < 0.6 and hidden.variance < 0.02
    assert shown.accuracy > 0.95 and shown.variance > 0.25


def test_rounds_that_are_interrupted_resume_to_the_same_weights(tmp_path, caplog):
    features = np.random.default_rng(0).normal(size=(24, 64)).astype(np.float32)

    def trained(errors, record):
        task = task_on(features, IdrHead(64, 8, 6))
        train_in_rounds(task, Schedule(5, 4, 1e-2, 0), 3, lambda: errors.pop(0), record)
        return task.head.w

    errors = [0.5, 0.45, 0.4, 0.3, 0.35, 0.25, 0.2]
    with pytest.raises(IndexError):
        trained(errors[:4], tmp_path / "a")
    with caplog.at_level("INFO", "nirvis"):
        assert trained(errors[:], tmp_path / "a").equal(trained(errors[:], None))
    assert caplog.text.count("Resuming at step 5 of 5") == 2
