# @package _global_
# Your extended XYZ file with energies: give task.path
defaults:
  - /kind: energy
  - _self_

task:
  path: null  # the file, or a folder with one for each part
  target: energy  # its name in the file
  forces: forces  # their name in the file; null learns from energies alone
  date: null  # a key: train on the oldest rows, and test on the newest
  group: null  # a key: rows with the same value stay in one part
  split_column: null  # the key that says train, valid and test; null finds it, and false draws splits
  units: null  # the key with the energy's units, which must agree; null finds it, and false takes none
  measurement: null  # likewise, the key that says what was computed, such as level_of_theory
  keep: null  # the structures to use, as KEY:VALUE or a list of those
  ignore: null  # a list of keys that get no role
  data:
    _target_: gnngrid.tasks.own.read_structures
    path: ${task.path}
    target: ${task.target}
    forces: ${task.forces}
    date: ${task.date}
    group: ${task.group}
    split_column: ${task.split_column}
    units: ${task.units}
    measurement: ${task.measurement}
    keep: ${task.keep}
    ignore: ${task.ignore}
    least_vacuum: ${task.cutoff}
