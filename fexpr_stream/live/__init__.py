"""The live service: its three roles, and how one command lays them out."""
