"""Checking and scanning scalar models, and looking at the labelled points."""

from typing import TYPE_CHECKING

from bsmkit.support.lazy import exports

if TYPE_CHECKING:
    from bsmkit.analysis.constraints.figures import Balance, balance, plane
    from bsmkit.analysis.constraints.labelling import check, label, scan
    from bsmkit.analysis.constraints.listing import Listing, models, write_ranges
    from bsmkit.analysis.constraints.output import Labelled
    from bsmkit.analysis.constraints.referral import Referral
    from bsmkit.analysis.constraints.scanners import scanners_check, scanners_scan

__all__ = [
    "Balance",
    "Labelled",
    "Listing",
    "Referral",
    "balance",
    "check",
    "label",
    "models",
    "plane",
    "scan",
    "scanners_check",
    "scanners_scan",
    "write_ranges",
]
__getattr__ = exports(
    __name__,
    {"Labelled": "output", "Referral": "referral"}
    | dict.fromkeys(("Balance", "balance", "plane"), "figures")
    | dict.fromkeys(("check", "label", "scan"), "labelling")
    | dict.fromkeys(("Listing", "models", "write_ranges"), "listing")
    | dict.fromkeys(("scanners_check", "scanners_scan"), "scanners"),
)
