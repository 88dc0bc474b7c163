import pytest
import torch

if not hasattr(torch.jit, "interface"):  # MONAI 1.6 needs it to import.
    torch.jit.interface = lambda cls: cls


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
