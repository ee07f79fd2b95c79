# What `scripts/defaults` searches. A list is searched, and a single value is fixed. A variant's own keys
# join the space. The finalists run with `seeds` seeds, which on a task with several splits are other splits.
# Keys that belong together are listed as mappings, under any name.
# A study whose file is not named by the variant chooses one candidate for all of them.
cora: &citation
  tasks: [task=cora]
  writes: task_defaults/cora/{variant}.yaml
  candidates: 12
  seeds: 3
  space:
    scale:
      - {task.normalize_rows: true, train.weight_decay: 0.0005, train.lr: 0.02}
      - {task.normalize_rows: true, train.weight_decay: 0.0002, train.lr: 0.01}
      - {task.normalize_rows: false, train.weight_decay: 0.005, train.lr: 0.01}
    task.consistency: [1.0, 1.5, 2.0]
    task.views: 2
    model.hidden: 64
    model.input_dropout: [0.7, 0.8]
    model.dropout: [0.3, 0.5]
    train.average: 20
    train.epochs: 600
    train.eval_every: 5
    train.patience: 150
    train.select: least_loss
    train.watch: score_and_loss
  variants:
    gcn: {model.layers: [2, 3]}
    grand: {variant.hops: [4, 8], model.input_dropout: [0.2, 0.5]}
    appnp: {variant.alpha: [0.1, 0.2]}
    sage: {model.layers: [2, 3]}
    gat: {variant.heads: 8, variant.attention_dropout: [0.3, 0.6], model.activation: elu, +model.last_layer.heads: 1}
    gcnii: {model.layers: 4, variant.alpha: [0.1, 0.2]}

citeseer:
  <<: *citation
  tasks: [task=citeseer]
  writes: task_defaults/citeseer/{variant}.yaml

pubmed:
  <<: *citation
  tasks: [task=pubmed]
  writes: task_defaults/pubmed/{variant}.yaml

# For a user's table of molecules. The other sets in potency/ have no part in the choice.
molecules:
  tasks:
    - task=molecules task.path=$GNNGRID_DATA/potency/CHEMBL1862_Ki.csv task.target=y
    - task=molecules task.path=$GNNGRID_DATA/potency/CHEMBL2047_EC50.csv task.target=y
    - task=molecules task.path=$GNNGRID_DATA/potency/CHEMBL4616_EC50.csv task.target=y
    - task=molesol
  writes: recipe/own_molecules.yaml
  candidates: 8
  seeds: 2
  space:
    task.batch_size: 32
    model.hidden: 64
    model.layers: [3, 4]
    model.dropout: [0.0, 0.1]
    model.residual: true
    model.readout: [mean, sum]
    model.jumping_knowledge: [none, concat]
    train.epochs: 60
    train.eval_every: 5
    train.lr: [0.001, 0.003]
    train.schedule: cosine
    train.warmup: 2
    train.least_valid: 500
  variants:
    gin: {}
    gcn: {}
