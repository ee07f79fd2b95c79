_target_: squashed.Squashed
