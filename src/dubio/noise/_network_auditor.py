"""The audit that ``--method network`` runs."""

from ._auditor import LabelAuditor


class NetworkAuditor(LabelAuditor):
    pass
