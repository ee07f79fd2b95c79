# Later entries win, and the command line wins over all of them.
defaults:
  - _self_
  - variant: gcn
  - task: communities
  - optional kind_defaults: ${kind}/${variant}
  - optional task_defaults: ${task}/${variant}
  - paper: null
  - launcher: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
split: null  # which of the task's splits; null follows the seed
folds: null  # cross-validate outside the test part, on fold seed % folds; all trains on every row and scores none
per_split: {}  # settings that differ by split, as `gnngrid tune` writes them: see docs/tuning.md
results: results  # the store's folder
device: auto  # auto, cpu, cuda or cuda:N
backend: fused  # fused or dgl
fast_gpu: false  # auto or true: Triton kernels and CUDA graphs, which no GPU has run yet; see docs/gpu.md
workers: null  # the most runs at a time; null follows the cores and the memory, and 1 keeps all in this process
threads: null  # for each run; null takes all cores, or a worker's share
published: null  # a preset's figure: see docs/reproducing.md
checkpoint_seconds: 60  # the least time between two checkpoints of a run

model:
  hidden: 64
  params: null  # replace `hidden` by the largest width that has at most this many parameters
  layers: 2
  embed: false  # map numeric features to `hidden` before the first layer
  embed_categories: true  # false gives the first layer their one-hot codes
  activate_embedding: false  # the activation and the dropout follow the embedding too
  input_dropout: 0.0
  edge_dropout: 0.0  # the share of the edges that each training step hides
  dropout: 0.0  # after each layer
  norm: none  # batch, layer, pair or none
  activation: relu  # relu, elu, gelu, silu, tanh or none
  final_activation: true  # after the last layer too
  residual: false
  skip: false  # add a learned linear map of a layer's input to its output, before the norm
  feed_forward: 0  # add an MLP after each layer, this many times as wide as the layer
  virtual_node: false
  jumping_knowledge: none  # predict from all depths: concat, sum, max, or scores for a head at each
  readout: mean  # sum, mean, max or set2set, for graph tasks
  head: true  # false: the last layer gives the scores itself, where its width is free and nothing follows it
  head_layers: 1  # of a node or graph task's head
  head_dropout: 0.0  # before each of them; with jumping_knowledge=scores, on each depth's scores
  last_layer: {}  # settings of the variant that differ in the last layer

train:
  epochs: 100
  patience: null  # stop after this many epochs without a better validation score; null never stops early
  loss_window: null  # stop once the validation loss, with Adam's L2 term, exceeds its mean over so many epochs
  watch: score  # or loss; with score_and_loss either one's record renews the patience, and the best epoch sets both
  select: best  # test the weights of the best validation epoch, of the one with the least_loss, or the last
  least_valid: 0  # with fewer validation rows than this, a chosen epoch would be noise, and the last is tested
  ties: earliest  # or loss: of epochs with the best score, the one with the least validation loss
  eval_every: 1
  optimizer: adam  # adam or adamw
  lr: 0.001
  schedule: constant  # cosine falls to zero over the epochs; step and plateau cut the rate
  cut_after: 50  # epochs between two cuts; for plateau, without a better validation score
  cut_factor: 0.5
  warmup: 0  # epochs in which the rate rises to `lr`
  weight_decay: 0.0
  decay_only: null  # the start of the names of the parameters to decay, such as encoder.layers.0.
  other_decay: 0.0  # for the parameters that decay_only leaves out
  average: null  # score and keep a moving average of the weights, over about this many epochs
  clip: null  # the largest norm of the gradient
  init: null  # start from the encoder of a stored run: its folder, or a row's id for that row's run of this seed
  freeze: false  # train only the head on it
  precision: float32  # bf16 runs the linear maps in bfloat16; on the command line also as precision=bf16

wandb:
  mode: null  # online, offline or disabled; null takes WANDB_MODE, else offline
  project: null  # null takes WANDB_PROJECT, else gnngrid
  entity: null  # null takes WANDB_ENTITY, else your default
  tags: null  # a list; null takes WANDB_TAGS
  group: null  # null takes WANDB_RUN_GROUP, else a new name for each grid

# What `gnngrid tune` tries for every variant, beside the `search` in the variant's own file. null drops a key.
search:
  train.lr: tag(log, interval(0.0003, 0.03))
  train.weight_decay: choice(0.0, 0.00001, 0.0001, 0.0005, 0.002)
  model.dropout: choice(0.0, 0.1, 0.2, 0.3, 0.5, 0.7)
  model.hidden: choice(32, 64, 128, 256)

hydra:
  output_subdir: null
  sweep:
    dir: ""  # the grid's folder in the store
