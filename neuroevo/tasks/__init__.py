"""What a network is evolved for. Each kind of task is a folder, behind `interface.py`."""
