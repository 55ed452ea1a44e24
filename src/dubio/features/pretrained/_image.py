"""Pictures to unit vectors, by a vision model of the transformers library."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ..._errors import InputError
from ..._runtime import thread_map
from ...stats._groups import spans
from .._pixels import read_picture, resized, signature
from ._cache import Embedding
from ._model import TORCH_WEIGHTS, ModelSource, Network, Pretrained, fingerprint_of, unit_length

DEFAULT_IMAGE_MODEL = "facebook/dinov2-small"
USUAL_SIDE, USUAL_MEAN, USUAL_SPREAD = 224, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's
BATCH_PIXELS = 4 * 224**2  # few enough that a layer's activations stay in the processor's cache


class ImageModel(Pretrained):
    noun = "image"
    extra = ("images", "PIL", "torch", "transformers", "huggingface_hub")
    weights = TORCH_WEIGHTS

    def __init__(self, source: ModelSource, folder: Path) -> None:
        super().__init__(source, folder)
        config, stated = self.read("config.json"), self.read("preprocessor_config.json")
        weights = self.torch_weights()
        if not (config and weights):
            raise InputError(
                f"{self} has no {'model.safetensors' if config else 'config.json'}. Choose a model of the "
                f"transformers library, such as {DEFAULT_IMAGE_MODEL}."
            )
        size = stated.get("do_center_crop", True) and stated.get("crop_size")
        size = size or stated.get("size") or config.get("image_size") or USUAL_SIDE
        self.side = int(min(filter(None, size.values())) if isinstance(size, dict) else size)
        scaling = stated.get("image_mean", USUAL_MEAN), stated.get("image_std", USUAL_SPREAD)
        scaling = scaling if stated.get("do_normalize", True) else (0, 1)
        self._mean, self._spread = (255 * np.array(part, np.float32) for part in scaling)
        self.fingerprint = fingerprint_of([self.side, scaling], [folder / "config.json", *weights])

    def embed(self, paths: Sequence[str], n_jobs: int | None) -> Iterator[dict[str, Embedding]]:
        """Each vector is the embedding, then the `signature`. A thread holds one picture at full size."""

        def work(batch: slice) -> dict[str, Embedding]:
            pictures = {
                path: resized(picture, self.side)
                for path in paths[batch]
                if not isinstance(picture := read_picture(path, self.side), str)
            }
            if not pictures:
                return {}
            pixels = (np.array(list(pictures.values())) - self._mean) / self._spread
            vectors = unit_length(network(pixels.transpose(0, 3, 1, 2)))
            vectors = np.hstack([vectors, [signature(one) for one in pictures.values()]], dtype=np.float32)
            return dict(zip(pictures, map(Embedding, vectors), strict=True))

        if all(isinstance(read_picture(path, self.side), str) for path in paths):
            return  # a damaged file is never cached, and must not make every run load the network
        with self.running() as network:
            yield from thread_map(work, spans(len(paths), max(1, BATCH_PIXELS // self.side**2)), n_jobs)

    def load(self) -> Network:
        model, has_pooler = self.load_torch()
        model = getattr(model, "vision_model", model)  # CLIP and its kin have a model of text too
        import torch

        def network(pixels: np.ndarray) -> np.ndarray:
            """The model's own summary of each picture, or else its class token or mean feature map."""
            output = model(pixel_values=torch.from_numpy(pixels))
            if has_pooler and getattr(output, "pooler_output", None) is not None:
                return output.pooler_output.flatten(1).numpy()
            states = output.last_hidden_state.numpy()
            return states[:, 0] if states.ndim == 3 else states.mean(axis=(2, 3))

        return network
