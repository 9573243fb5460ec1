"""What a client can ask of the service. `runs.cancel` is the function `cancel` in `runs.py`."""
