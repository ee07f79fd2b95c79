"""The command line's commands and options, and their help."""

import argparse
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .board import FORMATS
from .board.sheets import COLUMNS
from .config.composition import PRIMARY_CONFIG

RUN_EXAMPLES = """examples:
  gnngrid run variant=gcn task=cora seed=0
  gnngrid run -m variant=gcn,gat task=cora,molbace 'seed=range(5)' launcher=joblib
  gnngrid run paper.yaml --dry-run                 (what an experiment file still needs)
  gnngrid run --like 3f9a1c07 'seed=range(10)'     (more seeds for a stored row)
  gnngrid run variant=gat task=cora --cfg job      (shows every key and its value)"""

TUNE_EXAMPLES = """examples:
  gnngrid tune variant=gcn,gat task=cora trials=30
  gnngrid tune paper.yaml trials=50 at_once=4 launcher=joblib -o tuned.yaml
  gnngrid tune variant=gcn task=cora model.layers=2 'model.input_dropout=interval(0,0.9)'"""

LEADERBOARD_EXAMPLES = """examples:
  gnngrid leaderboard --task cora,pubmed --best
  gnngrid leaderboard paper.yaml --format latex -o table.tex
  gnngrid leaderboard results --format html -o leaderboard.html"""

REPRODUCE_EXAMPLES = """examples:
  gnngrid reproduce                                   (lists the presets and their cost)
  gnngrid reproduce gcn_cora gat_cora launcher=joblib
  gnngrid reproduce --report --format md              (all presets, from the store)"""

PREDICT_EXAMPLES = """examples:
  gnngrid predict results new_compounds.csv -o predictions.csv
  gnngrid predict results/runs/shop-gcn-* new_graph/ --embeddings nodes.npz
  gnngrid predict results 'aspirin,treats,?' --top 5"""

INSPECT_EXAMPLES = """examples:
  gnngrid inspect task=molecules task.path=assay.csv task.target=active
  gnngrid inspect results --variant gcn,gat -o runs.png"""


def new_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("gnngrid", description="Train GNN variants on tasks, and rank them.")
    parser.add_argument("--version", action="version", version=version("gnngrid"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, examples: str = "") -> Any:
        added = commands.add_parser(
            name, help=summary, epilog=examples, formatter_class=argparse.RawTextHelpFormatter
        )
        added.add_argument("-cd", "--config-dir", metavar="DIR", help="a folder with your own configs")
        return added.add_argument

    running = command("run", "train the runs of a grid that the store lacks", RUN_EXAMPLES)
    running("-m", "--multirun", action="store_true", help="run every combination of the values")
    running("--dry-run", action="store_true", help="show what is done and what would run, and why")
    running(
        "--like",
        metavar="ROW",
        action="append",
        help="take the stored settings of a row's id or a run's folder",
    )
    running("-c", "--cfg", choices=["job", "hydra", "all"], help="show the config and stop")
    running("--resolve", action="store_true", help="with --cfg: resolve interpolations")
    running("-p", "--package", help="with --cfg: show this part only")
    topics = ["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"]
    running(
        "-i", "--info", nargs="?", const="all", choices=topics, help="show how Hydra composes it and stop"
    )

    tuning = command("tune", "search settings on validation scores, and run the winners", TUNE_EXAMPLES)
    tuning("-m", "--multirun", action="store_true", help=argparse.SUPPRESS)
    tuning("-o", "--output", metavar="FILE", help="the experiment file for the winners")
    for add in (running, tuning):
        add("words", nargs="*", metavar="KEY=VALUE", help="Hydra overrides, and at most one experiment file")
        add("-cn", "--config-name", default=PRIMARY_CONFIG, metavar="NAME", help="the primary config")

    papers = command("reproduce", "run papers' recipes, and compare the scores", REPRODUCE_EXAMPLES)
    papers("words", nargs="*", metavar="PRESET", help="presets, and overrides as for run")
    papers("--report", action="store_true", help="train nothing, and show what the store has")
    papers("--format", choices=["table", "md", "latex"], default="table")

    ranking = command("leaderboard", "rank the stored runs", LEADERBOARD_EXAMPLES)
    ranking(
        "words", nargs="*", metavar="DIR", help="the store (results); an experiment file and its overrides"
    )
    ranking("--format", choices=FORMATS, help="by default a table, or what the output's name says")
    ranking("-o", "--output", metavar="FILE", type=Path, help="write to this file")
    ranking("--variant", metavar="A,B", action="append", help="only these variants")
    ranking("--task", metavar="A,B", action="append", help="only these tasks")
    ranking("--best", action="store_true", help="one row for each variant: the best on validation")
    ranking("--columns", metavar="A,B", help=f"beside name and score, only these of: {', '.join(COLUMNS)}")
    ranking("--digits", type=int, metavar="N", help="decimals of the scores")
    ranking("--percent", action="store_true", help="accuracy, ROC-AUC, AP, MRR and Hits in percent")
    ranking("--across", action="store_true", help="only the variant × task table")
    ranking("--superseded", action="store_true", help="also show the rows of code that was edited since")
    ranking("--wandb", choices=["online", "offline"], help="also log the rows to W&B, as a table")

    asking = command("predict", "apply stored models to a file", PREDICT_EXAMPLES)
    asking("words", nargs="+", metavar="PATH", help="a store or runs' folders, and then the input")
    asking("-o", "--output", metavar="FILE", help="a .csv file, or .xyz for structures; by default it prints")
    asking("--embeddings", metavar="FILE", help="also save the rows' embeddings, as .npz")
    asking("--top", type=int, default=10, metavar="K", help="answers for each open triple (10)")
    looking = command("inspect", "a task's statistics and advice, or a picture of runs", INSPECT_EXAMPLES)
    looking("words", nargs="+", metavar="WORD", help="task=NAME and overrides; or a store, or runs' folders")
    looking("-o", "--output", metavar="FILE", help="the picture: .png, .svg or .pdf (runs.png)")
    for add in (asking, looking):
        add("--task", help="in a store: only this task")
        add("--variant", metavar="A,B", help="in a store: only these variants")
        add("--row", metavar="ID", help="in a store: this row of the leaderboard")

    command("list", "show the variants and tasks")
    checking = command("check", "test a variant or a task against the contract")
    checking("words", nargs="+", metavar="KEY=VALUE", help="variant=NAME or task=NAME, and overrides")
    return parser
