"""The jobs that the soak tests run in child processes."""

import os
import resource
import signal

import torch

import geodit
from geodit.models.checkpoint import read_checkpoint
from geodit.training.crops import Crop
from geodit.training.features import CachedFeatures


def child(job, cache, arguments, room=None):
    os.environ["GEODIT_CACHE"] = str(cache)
    torch.set_num_threads(1)
    if room:  # no file may grow past this, as on a full disk
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    try:
        JOBS[job](*arguments)
    except geodit.GeoditError:
        os._exit(3)


def train(recipe, out):
    geodit.train(recipe, out, device="cpu", precision="fp32")


def detect(model, raster, out):
    geodit.load(model, device="cpu", precision="fp32").detect(raster).save(out, overwrite=True)


def encode(model, images, out):
    checkpoint = read_checkpoint(model, torch.float32)
    features, view = CachedFeatures(checkpoint.encoder), checkpoint.manifest.model.views[0]
    crops = [Crop(image, (0, 0, side, side)) for image in sorted(images.iterdir()) for side in range(8, 48)]
    features.fill(features.missing(crops, view), view)
    torch.save(features(crops, view), out)


JOBS = {"train": train, "detect": detect, "encode": encode}
