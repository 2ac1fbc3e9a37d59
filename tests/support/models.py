"""Models with weights like those that each fitting method gives, and an independent reference."""

import numpy as np

from cauchynet.runtime import Column, Model, RationalCore


def random_core(hidden, inputs, outputs=1, style="lm", seed=0):
    rng = np.random.default_rng(seed)

    def normal(*shape):
        return rng.normal(size=shape) + 1j * rng.normal(size=shape)

    if style == "lm":  # on Bernstein ellipses: close for one input, far for several
        v = normal(hidden, inputs) * (1.5 if inputs == 1 else 0.5 / np.sqrt(inputs))
        u = v / np.sqrt(1 + abs(v) ** 2)
        core = RationalCore(2 * u / (1 + u * u), normal(hidden, outputs), np.zeros(outputs))
    elif style == "elliptical":
        angle = rng.uniform(0, 2 * np.pi, (hidden, inputs))
        core = RationalCore.from_paper(2 * np.pi * np.cos(angle) + 1j * np.sin(angle), normal(hidden, outputs))
    else:
        assert style == "xavier"
        deviation = np.sqrt(2 / (hidden + inputs))
        core = RationalCore.from_paper(deviation * normal(hidden, inputs), normal(hidden, outputs))
    # Scaled so that a sample of the outputs fills most of [-1, 1], as a fitted model's do.
    t = core.evaluate(rng.uniform(-1, 1, (512, inputs)))
    gain = 1.6 / np.ptp(t, axis=0)
    return RationalCore(core.w, core.c * gain, -0.8 - t.min(axis=0) * gain)


def random_model(hidden, inputs, outputs=1, style="lm", seed=0, offset=0.0, warp=False, **settings):
    """With `warp`, every other input and output is warped, starting with the first."""

    def columns(letter, count, low, high):
        return [
            Column(f"{letter}{i}", low + i, high + 2 * i, origin=low + i - 0.01 if warp and i % 2 == 0 else None)
            for i in range(count)
        ]

    core = random_core(hidden, inputs, outputs, style, seed)
    return Model(columns("in", inputs, offset - 2, offset + 7), core, columns("out", outputs, -40, 125), **settings)


def random_rows(model, count, seed=1, dtype=np.float64):
    z = np.random.default_rng(seed).uniform(-0.999, 0.999, (count, model.n_inputs))
    return np.stack([column.from_unit(z[:, i]) for i, column in enumerate(model.inputs)], axis=1).astype(dtype)


def paper_formula(model, x):
    """The paper's sum of products in complex128, [n, k], sharing no arithmetic with the product."""

    def warped(column, value):
        return value if column.origin is None else np.log(np.abs(value - column.origin))

    x = np.asarray(x, np.float64)
    z = np.empty_like(x)
    for i, column in enumerate(model.inputs):
        value = np.clip(x[:, i], column.low, column.high) if column.hold else x[:, i]
        low, high = warped(column, column.low), warped(column, column.high)
        z[:, i] = 2 * (warped(column, value) - low) / (high - low) - 1 if high != low else 0 * value
    B = 1 / model.core.w
    C = model.core.c * B.prod(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        y = np.array([(1 / (row + B).prod(axis=1)) @ C for row in z]).real + model.core.bias
    for j, column in enumerate(model.outputs):
        t = np.clip(y[:, j], -1, 1) if column.hold else y[:, j]
        low, high = warped(column, column.low), warped(column, column.high)
        y[:, j] = low + (t + 1) / 2 * (high - low)
        if column.origin is not None:
            y[:, j] = column.origin + np.sign(column.low - column.origin) * np.exp(y[:, j])
    return y
