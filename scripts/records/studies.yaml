# What `scripts/defaults` searches. A list is searched, and a single value is fixed. A variant's own keys
# join the space. The finalists run with `seeds` seeds, which on a task with several splits are other splits.
# Keys that belong together are listed as mappings, under any name.
# A study whose file is not named by the variant chooses one candidate for all of them.
cora:
  tasks: [task=cora]
  writes: task_defaults/cora/{variant}.yaml
  candidates: 12
  seeds: 3
  space: &citation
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
  tasks: [task=citeseer]
  writes: task_defaults/citeseer/{variant}.yaml
  candidates: 8
  seeds: 3
  space:
    <<: *citation
    task.consistency: [0.7, 1.0]
    task.sharpening: 0.3
    model.hidden: 32
    model.input_dropout: [0.5, 0.8]
    model.dropout: [0.2, 0.5]
  variants:
    gcn: {}
    grand: {variant.hops: [2, 4], model.input_dropout: [0.0, 0.3]}
    appnp: {variant.hops: [2, 4], variant.alpha: [0.1, 0.3]}

# In trials the consistency loss did not help here.
pubmed:
  tasks: [task=pubmed]
  writes: task_defaults/pubmed/{variant}.yaml
  candidates: 4
  seeds: 3
  space:
    train.weight_decay: 0.0005
    train.lr: 0.02
    model.hidden: 32
    model.input_dropout: [0.5, 0.7]
    model.dropout: 0.5
    train.average: 20
    train.epochs: 400
    train.eval_every: 5
    train.patience: 150
    train.select: least_loss
    train.watch: score_and_loss
  variants:
    appnp: {variant.alpha: [0.1, 0.2]}

chameleon:
  tasks: [task=chameleon split=0, task=chameleon split=1, task=chameleon split=2]
  writes: task_defaults/chameleon/{variant}.yaml
  candidates: 8
  seeds: 2
  space:
    model.embed: false
    model.norm: none
    model.residual: false
    model.hidden: [128, 256]
    model.layers: [2, 5]
    model.input_dropout: [0.0, 0.5]
    model.dropout: 0.2
    train.lr: 0.005
    train.weight_decay: [0.001, 0.005]
    train.average: 10
    train.epochs: 200
    train.eval_every: 2
    train.patience: null
  variants:
    gcn: {}

tolokers:
  tasks: [task=tolokers]
  writes: task_defaults/tolokers/{variant}.yaml
  candidates: 4
  seeds: 2
  space:
    model.hidden: 32
    model.layers: [3, 4]
    model.dropout: [0.2, 0.3]
    model.norm: batch
    model.skip: true
    model.feed_forward: 2
    train.average: 10
    train.epochs: 300
    train.eval_every: 5
    train.patience: 60
  variants:
    gcn: {variant.norm: [symmetric, symmetric, mean]}

molhiv:
  tasks: [task=molhiv]
  writes: task_defaults/molhiv/{variant}.yaml
  candidates: 4
  seeds: 2
  space:
    shape:
      - {model.hidden: 64, model.layers: 3, model.dropout: 0.1, train.average: null}
      - {model.hidden: 64, model.layers: 3, model.dropout: 0.1, train.average: 4}
      - {model.hidden: 64, model.layers: 2, model.dropout: 0.3, train.average: 4}
      - {model.hidden: 48, model.layers: 4, model.dropout: 0.2, train.average: 4}
    task.batch_size: 128
    task.random_walk: 20
    model.residual: true
    train.lr: 0.003
    train.epochs: 20
    train.schedule: cosine
    train.warmup: 2
  variants:
    gcn: {variant.norm: mean}

# For a user's graph. The first candidate is the default for built-in node tasks.
nodes:
  tasks:
    - task=minesweeper
    - task=tolokers
    - task=chameleon
    - task=amazon_photo
    - task=cornell
  writes: recipe/own_nodes.yaml
  candidates: 4
  seeds: 1
  space:
    shape:
      - {model.layers: 2, model.norm: layer, model.skip: false, model.dropout: 0.3, train.average: null}
      - {model.layers: 2, model.norm: layer, model.skip: true, model.dropout: 0.3, train.average: 10}
      - {model.layers: 3, model.norm: batch, model.skip: true, model.dropout: 0.3, train.average: 10}
      - {model.layers: 4, model.norm: batch, model.skip: true, model.dropout: 0.5, train.average: 10}
    model.input_dropout: 0.0
    train.epochs: 300
    train.eval_every: 2
    train.patience: 100
  variants:
    gcn: {}
    sage: {}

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

# The validation part has half the test's negatives, so its Hits@50 is as hard as the test's Hits@100.
cora_links:
  tasks:
    - task=cora_links task.metric=hits@50 split=0
    - task=cora_links task.metric=hits@50 split=1
  writes: task_defaults/cora_links/{variant}.yaml
  candidates: 4
  seeds: 2
  space: &links
    shape:
      - {model.hidden: 128, model.dropout: 0.1, task.decoder_dropout: 0.1, model.input_dropout: 0.6}
      - {model.hidden: 256, model.dropout: 0.3, task.decoder_dropout: 0.3, model.input_dropout: 0.7}
    model.layers: [1, 2]
    train.average: 4
  variants:
    gcn: {}
citeseer_links:
  tasks:
    - task=citeseer_links task.metric=hits@50 split=0
    - task=citeseer_links task.metric=hits@50 split=1
  writes: task_defaults/citeseer_links/{variant}.yaml
  candidates: 4
  seeds: 2
  space: *links
  variants:
    gcn: {}
acm:
  tasks: [task=acm]
  writes: task_defaults/acm/{variant}.yaml
  candidates: 4
  seeds: 2
  space:
    model.layers: [2, 3]
    model.input_dropout: [0.3, 0.6]
    model.dropout: [0.3, 0.6]
    train.weight_decay: [0.0005, 0.005]
    train.lr: 0.005
    train.patience: 50
    train.average: 10
  variants:
    hgt: {}
    rgcn: {}
