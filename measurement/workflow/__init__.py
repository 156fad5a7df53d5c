"""The steps of a project: load, compute, save, track. Commands and assets call the same ones.

Each step asks the store for what it needs, so any step can run alone and none computes twice.
"""
