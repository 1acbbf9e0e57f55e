"""Finding personal data and secrets in text, and masking them."""

from gate_action.privacy.finding import Finding
from gate_action.privacy.masking import Masker, environment_masker
from gate_action.privacy.screen import find_personal_data, find_secrets
from gate_action.privacy.secret_values import environment_secrets
from gate_action.privacy.stand_ins import StandIns

__all__ = [
    "Finding",
    "Masker",
    "StandIns",
    "environment_masker",
    "environment_secrets",
    "find_personal_data",
    "find_secrets",
]
