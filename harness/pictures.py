"""Ways to spoil a picture, and pictures with no finger in them."""

import cv2
import numpy as np

SHAPE = 240, 320
Y, X = np.mgrid[: SHAPE[0], : SHAPE[1]]


def grey(levels):
    return np.clip(np.rint(levels), 0, 255).astype(np.uint8)


def texture(rng, sigma):
    """Smooth random values of unit variance."""
    values = cv2.GaussianBlur(rng.normal(size=SHAPE), (0, 0), sigma)
    return (values - values.mean()) / values.std()


def noisy(picture, sigma, seed=0):
    return grey(picture + np.random.default_rng(seed).normal(0, sigma, picture.shape))


def moved(picture, degrees=0, slide_px=0):
    """Turned about the centre and slid to the right, leaving black behind."""
    rows, columns = picture.shape
    move = cv2.getRotationMatrix2D((columns / 2, rows / 2), degrees, 1)
    move[0, 2] += slide_px
    return cv2.warpAffine(picture, move, (columns, rows))


def _scratches(rng):
    canvas = np.zeros(SHAPE, np.uint8)
    for ends in rng.integers((0, 0), SHAPE[::-1], (25, 2, 2)).tolist():
        cv2.line(canvas, *ends, 255, 2)
    return cv2.GaussianBlur(canvas / 255, (0, 0), 1)


def windows(seed=0):
    """By name: what a marked window does to every picture taken through it."""
    rng = np.random.default_rng(seed)
    gains = {
        "dirt 1.5%": 1 + 0.015 * texture(rng, 3),
        "dirt 3%": 1 + 0.03 * texture(rng, 3),
        "dirt 8%": 1 + 0.08 * texture(rng, 3),
        "dust 5%": 1 + 0.05 * texture(rng, 1.5),
        "smears 8%": 1 + 0.08 * texture(rng, 6),
        "scratches 15%": 1 - 0.15 * _scratches(rng),
        "scratches 40%": 1 - 0.4 * _scratches(rng),
        "bands along 10%": 1 + 0.1 * np.sin(Y / 2.5),
        "bands across 2%": 1 + 0.02 * np.sin(X / 3.2),
        "bands aslant 4%": 1 + 0.04 * np.sin((Y + X / 2) / 3),
    }
    glare = 25 * np.maximum(texture(rng, 6) - 0.5, 0)
    marked = {name: lambda p, gain=gain: grey(p * gain) for name, gain in gains.items()}
    return marked | {"glare": lambda picture: grey(picture + glare)}


def fingerless(seed):
    """By name: frames that must never give a template."""
    rng = np.random.default_rng(seed)
    aslant = Y + rng.uniform(-0.5, 0.5) * (seed % 2) * X
    window, level = np.abs(Y - 120) < rng.uniform(40, 75), rng.uniform(60, 200)
    frames = {
        "black": 0 * X,
        "white": 0 * X + 255,
        "grey": 0 * X + level,
        "noise": rng.uniform(0, 255, SHAPE),
        "gradient": aslant,
        "glow": 200 * np.exp(-(((Y - 120) / 50) ** 2)),
        "stripes": 128 + 100 * np.sin(aslant / rng.uniform(1, 40)),
        "bars": 128 + 100 * np.sign(np.sin(aslant / rng.uniform(2, 40))),
        "bars across": 128 + 100 * np.sin(X / rng.uniform(1, 30)),
        "lit window": 8 + window * level,
        "dirty lit window": 8 + window * level * (1 + 0.05 * texture(rng, 3)),
        "dark window": 8 + ~window * level,
        "rod": 8 + level * np.sqrt(np.maximum(1 - ((Y - 120) / 60) ** 2, 0)),
    }
    for sigma in (1, 2, 3, 5, 8, 15, 30):
        frames[f"texture {sigma}"] = 128 + rng.uniform(10, 60) * texture(rng, sigma)
    sigma = rng.choice([0, 1, 3, 8])
    return {name: noisy(frame, sigma, seed) for name, frame in frames.items()}
