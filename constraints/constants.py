"""The Standard Model's numbers, as ScannerS has them. Masses are in GeV."""

from math import sqrt

FERMI_CONSTANT = 1.1663787e-5  # per GeV²
VEV = 1 / sqrt(sqrt(2) * FERMI_CONSTANT)
W_MASS = 80.385
Z_MASS = 91.1876
SIN2_WEAK = 1 - (W_MASS / Z_MASS) ** 2
HIGGS_MASS = 125.09
FINE_STRUCTURE = 1 / 137.036
