"""What each rule of the two default engines is worth."""

from . import ablation_audit, ablation_discovery
from .verdict import Target


def run() -> list[Target]:
    return [*ablation_audit.run(), *ablation_discovery.run()]
