"""`gnngrid fit`: the members, their blend and its calibration, the final model, and the report."""

EFFORTS = ("quick", "standard", "thorough")
