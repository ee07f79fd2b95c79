# @package _global_
# Your extended XYZ file with energies: give task.path
defaults:
  - /kind: energy
  - _self_

task:
  path: null  # the file
  target: energy  # its name in the file
  forces: forces  # their name in the file; null learns from energies alone
  date: null  # a key: train on the oldest rows, and test on the newest
  group: null  # a key: rows with the same value stay in one part
  data:
    _target_: gnngrid.tasks.own.read_structures
    path: ${task.path}
    target: ${task.target}
    forces: ${task.forces}
    date: ${task.date}
    group: ${task.group}
